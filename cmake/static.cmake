# Links pitviper-static from the same objects as pitviper. It is built only when asked for.

execute_process(COMMAND infocmp -0 -q -Q2 xterm OUTPUT_VARIABLE xterm ERROR_QUIET)
string(REGEX MATCH "b64:[-_+/=A-Za-z0-9]+" xterm "${xterm}")
file(GENERATE OUTPUT static/xterm_description.h CONTENT "#define XTERM_DESCRIPTION \"${xterm}\"\n")

add_executable(pitviper-static EXCLUDE_FROM_ALL src/cli/main.c packaging/static/self_contained.c)
target_include_directories(pitviper-static PRIVATE src ${PROJECT_BINARY_DIR}/static)
set_target_properties(pitviper-static PROPERTIES OUTPUT_NAME pitviper RUNTIME_OUTPUT_DIRECTORY static)

# By file and by name, as the targets would bring the paths of the shared libraries.
add_dependencies(pitviper-static core)
target_link_libraries(pitviper-static PRIVATE $<TARGET_FILE:core> -Wl,--start-group
                      ${PITVIPER_LIBRARY_NAMES} iberty -Wl,--end-group m Threads::Threads)
target_link_options(pitviper-static PRIVATE -static-pie -s LINKER:-Map,static/pitviper.map
                    LINKER:--wrap=getpwuid,--wrap=initgroups,--wrap=setlocale,--wrap=setupterm)
if(PITVIPER_WERROR)
  # glibc has the linker warn of each function that would load a library.
  target_link_options(pitviper-static PRIVATE LINKER:--fatal-warnings)
endif()

add_custom_command(TARGET pitviper-static POST_BUILD VERBATIM
                   COMMAND ${PROJECT_SOURCE_DIR}/tools/dist/print-notices static static/pitviper.map
                           ${CMAKE_SYSROOT} > static/NOTICES.txt)

# pip builds it through scikit-build-core; see pyproject.toml.
if(SKBUILD)
  install(TARGETS pitviper-static DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
  install(FILES ${PROJECT_BINARY_DIR}/static/NOTICES.txt
          DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT wheel)
endif()
