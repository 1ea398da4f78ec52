# Builds everything under the sanitizers that are asked for, and names them in PITVIPER_SANITIZERS.

option(PITVIPER_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PITVIPER_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(PITVIPER_FUZZ "As PITVIPER_SANITIZE, with libFuzzer's counters. It needs clang." OFF)

if(PITVIPER_FUZZ)
  set(PITVIPER_SANITIZERS address,undefined,fuzzer-no-link)
elseif(PITVIPER_SANITIZE)
  set(PITVIPER_SANITIZERS address,undefined)
elseif(PITVIPER_SANITIZE_THREADS)
  set(PITVIPER_SANITIZERS thread)
endif()

if(PITVIPER_SANITIZERS)
  # A report needs only lines from the debug information, and the rest is slow to make.
  add_compile_options(-O1 -g1 -fsanitize=${PITVIPER_SANITIZERS} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${PITVIPER_SANITIZERS})
endif()

include(cmake/fuzz.cmake)
