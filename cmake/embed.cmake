# Rebuilds the sources that embed a file, mostly of web/ (see src/base/embed.h) when one changes.

# Has cmake/MAKER.cmake join a folder of web/ into a file, whose path the source gets as MACRO.
function(pitviper_embed_web_folder target folder maker file source macro)
  set(web ${PROJECT_SOURCE_DIR}/web)
  set(output ${PROJECT_BINARY_DIR}/${file})
  set(script ${PROJECT_SOURCE_DIR}/cmake/${maker}.cmake)
  file(GLOB inputs CONFIGURE_DEPENDS ${web}/${folder}/* ${web}/shared/*)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${web}/${folder} -DOUTPUT=${output} -P ${script}
    DEPENDS ${inputs} ${script} ${PROJECT_SOURCE_DIR}/cmake/join.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  set_source_files_properties(${PROJECT_SOURCE_DIR}/src/format/${source} PROPERTIES
                              OBJECT_DEPENDS ${output}
                              COMPILE_DEFINITIONS "${macro}=\"${output}\";PV_WEB_DIR=\"${web}\"")
endfunction()

function(pitviper_embed_web_files target)
  pitviper_embed_web_folder(${target} report report_page report_page.html html/html.c
                            PV_REPORT_PAGE)
  pitviper_embed_web_folder(${target} flamegraph flamegraph_script flamegraph.js flamegraph/flame.c
                            PV_FLAMEGRAPH_SCRIPT)
endfunction()

set(pypy_bootstrap ${PROJECT_SOURCE_DIR}/src/runtime/pypy/bootstrap)
set_source_files_properties(${pypy_bootstrap}.c PROPERTIES OBJECT_DEPENDS ${pypy_bootstrap}.py
                            COMPILE_DEFINITIONS PV_PYPY_BOOTSTRAP="${pypy_bootstrap}.py")
