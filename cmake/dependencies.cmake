# Finds the libraries that pitviper links and the BPF compiler, and names all that are missing at once.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
set(PITVIPER_LIBRARIES Threads::Threads m)
set(missing_packages "")

macro(pitviper_need module debian_package)
  pkg_check_modules(${module} QUIET IMPORTED_TARGET ${module})
  if(${module}_FOUND)
    list(APPEND PITVIPER_LIBRARIES PkgConfig::${module})
    list(APPEND PITVIPER_LIBRARY_NAMES ${${module}_LIBRARIES})
  else()
    string(APPEND missing_packages " ${debian_package}")
  endif()
endmacro()

pitviper_need(libbpf libbpf-dev)
pitviper_need(libdw libdw-dev)
pitviper_need(libelf libelf-dev)
pitviper_need(liblzma liblzma-dev)
pitviper_need(libzstd libzstd-dev)
pitviper_need(zlib zlib1g-dev)
pitviper_need(minizip libminizip-dev)
pitviper_need(ncursesw libncurses-dev)
pitviper_need(libxxhash libxxhash-dev)
pitviper_need(jansson libjansson-dev)

# Its flags ask for an older POSIX than _GNU_SOURCE gives.
if(ncursesw_FOUND)
  set_property(TARGET PkgConfig::ncursesw PROPERTY INTERFACE_COMPILE_OPTIONS "")
endif()

# Only pitviper-push links it.
if(PITVIPER_PUSH)
  pkg_check_modules(libcurl QUIET IMPORTED_TARGET libcurl)
  if(NOT libcurl_FOUND)
    string(APPEND missing_packages " libcurl4-openssl-dev")
  endif()
endif()

# libiberty has no pkg-config file.
find_library(IBERTY_LIBRARY iberty)
find_path(IBERTY_INCLUDE_DIR libiberty/demangle.h)
if(IBERTY_LIBRARY AND IBERTY_INCLUDE_DIR)
  list(APPEND PITVIPER_LIBRARIES ${IBERTY_LIBRARY})
  include_directories(SYSTEM ${IBERTY_INCLUDE_DIR})
else()
  string(APPEND missing_packages " libiberty-dev")
endif()

find_program(BPF_COMPILER clang DOC "The compiler of the BPF program")
if(NOT BPF_COMPILER)
  string(APPEND missing_packages " clang")
endif()

if(missing_packages)
  message(FATAL_ERROR "Packages are missing. On Debian or Ubuntu, run 'make setup' or:\n"
                      "  sudo apt-get install${missing_packages}\n")
endif()
