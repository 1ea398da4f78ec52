# Rebuilds the sources that embed a file of web/ (see src/base/embed.h) when one changes.

function(pitviper_embed_web_files target)
  file(GLOB_RECURSE web_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/*)
  file(GLOB format_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/format/*.c)
  set_source_files_properties(${format_sources} PROPERTIES OBJECT_DEPENDS "${web_files}")
  target_compile_definitions(${target} PRIVATE PV_WEB_DIR="${PROJECT_SOURCE_DIR}/web")
endfunction()
