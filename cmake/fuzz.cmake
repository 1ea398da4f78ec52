# The fuzz targets: a program for each file of tests/fuzz/targets/. They link libFuzzer in any
# build, but only with PITVIPER_FUZZ does coverage guide it.

set(fuzz_folder ${PROJECT_SOURCE_DIR}/tests/fuzz)
file(GLOB fuzz_support CONFIGURE_DEPENDS ${fuzz_folder}/*.c)
file(GLOB fuzz_targets CONFIGURE_DEPENDS ${fuzz_folder}/targets/*.c)

# The linker's options for the FUZZ_STAND_IN lines of some sources.
function(pitviper_list_stand_ins result)
  set(options "")
  foreach(source IN LISTS ARGN)
    file(STRINGS ${source} lines REGEX "^FUZZ_STAND_IN")
    string(REGEX MATCHALL "\\([a-z_]+\\)" names "${lines}")
    list(TRANSFORM names REPLACE "\\((.*)\\)" "LINKER:--wrap=\\1")
    list(APPEND options ${names})
  endforeach()
  set(${result} ${options} PARENT_SCOPE)
endfunction()

add_library(fuzz-support STATIC EXCLUDE_FROM_ALL ${fuzz_support})
target_include_directories(fuzz-support PUBLIC ${fuzz_folder})
target_link_libraries(fuzz-support PUBLIC core)
pitviper_list_stand_ins(stand_ins ${fuzz_support})
target_link_options(fuzz-support PUBLIC -fuse-ld=lld ${stand_ins})

# By its path, as gcc has no option for it.
execute_process(COMMAND ${BPF_COMPILER} -print-file-name=libclang_rt.fuzzer-${CMAKE_SYSTEM_PROCESSOR}.a
                OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)

add_custom_target(fuzzers)
foreach(source IN LISTS fuzz_targets)
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz-${name} PRIVATE fuzz-support ${libfuzzer} stdc++)
  pitviper_list_stand_ins(stand_ins ${source})
  target_link_options(fuzz-${name} PRIVATE ${stand_ins})
  add_dependencies(fuzzers fuzz-${name})
endforeach()

# The uploader's protocols are not in the core, and need no libcurl.
file(GLOB protocols CONFIGURE_DEPENDS src/push/otlp*.c src/push/pyroscope*.c)
target_sources(fuzz-answer PRIVATE src/push/answer.c src/push/series.c ${protocols})

if(PITVIPER_FUZZ)
  # No target reaches these, which are slow to build.
  file(GLOB_RECURSE unreached src/cli/*.c src/agent/*.c src/doctor/*.c src/ui/top/*.c)
  set_source_files_properties(${unreached} PROPERTIES HEADER_FILE_ONLY ON)
  # Only pitviper's own code is to steer the search.
  set_source_files_properties(${fuzz_support} ${fuzz_targets} PROPERTIES
                              COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
endif()

add_executable(fuzz-capture EXCLUDE_FROM_ALL ${fuzz_folder}/capture/capture.c)
target_link_libraries(fuzz-capture PRIVATE fuzz-support)
