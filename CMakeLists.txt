cmake_minimum_required(VERSION 3.16)
project(pitviper VERSION 0.1.0 LANGUAGES C)

option(PITVIPER_WERROR "Treat warnings as errors" OFF)
option(PITVIPER_PUSH "Build pitviper-push, which needs libcurl" ON)

include(GNUInstallDirs)
include(cmake/cpu.cmake)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/encodings.cmake)
include(cmake/bpf.cmake)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE PV_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
                    -Wvla -Wundef)
add_link_options(LINKER:--as-needed)
if(PITVIPER_WERROR)
  add_compile_options(-Werror)
endif()
include(cmake/sanitizers.cmake)
include(cmake/hardening.cmake)

# Everything but main(), so that the unit tests link the same code.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "(/cli/main|\\.bpf|/src/push/[^/]*)\\.c$")
pitviper_drop_other_cpus(sources)
add_library(core STATIC ${sources})
target_include_directories(core PUBLIC src)
target_link_libraries(core PUBLIC ${PITVIPER_LIBRARIES})
pitviper_embed_web_files(core)
pitviper_embed_encodings()
pitviper_embed_bpf_program(core)

add_executable(pitviper src/cli/main.c)
target_link_libraries(pitviper PRIVATE core)
# For the licence notices.
target_link_options(pitviper PRIVATE LINKER:-Map,pitviper.map)

# Network code is kept out of the program that runs as root.
if(PITVIPER_PUSH)
  file(GLOB push_sources CONFIGURE_DEPENDS src/push/*.c)
  add_executable(pitviper-push ${push_sources})
  target_link_libraries(pitviper-push PRIVATE core PkgConfig::libcurl)
endif()

include(cmake/static.cmake)
include(cmake/install.cmake)

pkg_check_modules(CHECK QUIET IMPORTED_TARGET check)
if(CHECK_FOUND)
  file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS tests/unit/*.c)
  pitviper_drop_other_cpus(unit_tests)
  add_executable(unit-tests EXCLUDE_FROM_ALL ${unit_tests})
  target_include_directories(unit-tests PRIVATE tests/unit)
  target_link_libraries(unit-tests PRIVATE core PkgConfig::CHECK)
  target_compile_definitions(unit-tests PRIVATE TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
  include(cmake/native_fixtures.cmake)
endif()

add_executable(decode-lines EXCLUDE_FROM_ALL tests/drivers/decode_lines.c)
target_link_libraries(decode-lines PRIVATE core)

add_executable(replay EXCLUDE_FROM_ALL bench/replay.c)
target_link_libraries(replay PRIVATE core)
