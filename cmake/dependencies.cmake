# Finds the libraries that pitviper links, and names all that are missing at once.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
set(PITVIPER_LIBRARIES Threads::Threads m)
set(missing_packages "")

macro(pitviper_need module debian_package)
  pkg_check_modules(${module} QUIET IMPORTED_TARGET ${module})
  if(${module}_FOUND)
    list(APPEND PITVIPER_LIBRARIES PkgConfig::${module})
  else()
    string(APPEND missing_packages " ${debian_package}")
  endif()
endmacro()

pitviper_need(libelf libelf-dev)
pitviper_need(libxxhash libxxhash-dev)
pitviper_need(jansson libjansson-dev)

if(missing_packages)
  message(FATAL_ERROR "Libraries are missing. On Debian or Ubuntu, run 'make setup' or:\n"
                      "  sudo apt-get install${missing_packages}\n")
endif()
