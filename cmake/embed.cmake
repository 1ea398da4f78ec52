# Rebuilds the sources that embed a file, mostly of web/ (see src/base/embed.h) when one changes.

function(pitviper_embed_web_files target)
  file(GLOB web_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/*.*)
  file(GLOB report_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/report/*
       ${PROJECT_SOURCE_DIR}/web/shared/*)
  file(GLOB format_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/format/flamegraph/*.c)
  set_source_files_properties(${format_sources} PROPERTIES OBJECT_DEPENDS "${web_files}")
  target_compile_definitions(${target} PRIVATE PV_WEB_DIR="${PROJECT_SOURCE_DIR}/web")

  set(page ${PROJECT_BINARY_DIR}/report_page.html)
  set(maker ${PROJECT_SOURCE_DIR}/cmake/report_page.cmake)
  add_custom_command(
    OUTPUT ${page}
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}/web/report -DOUTPUT=${page} -P ${maker}
    DEPENDS ${report_files} ${maker} ${PROJECT_SOURCE_DIR}/cmake/join.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${page})
  set_source_files_properties(${PROJECT_SOURCE_DIR}/src/format/html/html.c PROPERTIES
                              OBJECT_DEPENDS ${page} COMPILE_DEFINITIONS PV_REPORT_PAGE="${page}")
endfunction()

set(pypy_bootstrap ${PROJECT_SOURCE_DIR}/src/runtime/pypy/bootstrap)
set_source_files_properties(${pypy_bootstrap}.c PROPERTIES OBJECT_DEPENDS ${pypy_bootstrap}.py
                            COMPILE_DEFINITIONS PV_PYPY_BOOTSTRAP="${pypy_bootstrap}.py")
