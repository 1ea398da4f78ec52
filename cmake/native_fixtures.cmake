# Builds the programs and libraries that the unit tests of src/native/ run and read.

set(native_sources ${PROJECT_SOURCE_DIR}/tests/targets/native)
# No flag of the project's reaches them, so builds for one CPU can share them.
set(PITVIPER_FIXTURES ${PROJECT_BINARY_DIR}/native-fixtures CACHE PATH "Where the fixtures are built")
set(native_fixtures ${PITVIPER_FIXTURES})
file(GLOB native_inputs CONFIGURE_DEPENDS ${native_sources}/*)
file(MAKE_DIRECTORY ${native_fixtures})

# The script calls its tools by their plain names, so a cross build puts its own first in the path.
set(tools ${PROJECT_BINARY_DIR}/cross-tools)
function(pitviper_stand_in name)
  string(JOIN " " command ${ARGN})
  file(WRITE ${tools}/${name} "#!/bin/sh\nexec ${command} \"$@\"\n")
  execute_process(COMMAND chmod +x ${tools}/${name})
endfunction()
if(CMAKE_CROSSCOMPILING)
  set(triple ${CMAKE_LIBRARY_ARCHITECTURE})
  set(flags --sysroot=${CMAKE_SYSROOT} ${CMAKE_EXE_LINKER_FLAGS_INIT})
  set(musl ${CMAKE_SYSROOT}/usr/lib/${PITVIPER_CPU}-linux-musl)
  if(EXISTS ${musl}/musl-gcc.specs)
    file(READ ${musl}/musl-gcc.specs specs)
    string(REPLACE "/usr/" "${CMAKE_SYSROOT}/usr/" specs "${specs}")
    file(WRITE ${tools}/musl.specs "${specs}")
  endif()
  pitviper_stand_in(gcc ${triple}-gcc ${flags} -B${tools})
  pitviper_stand_in(g++ ${triple}-g++ ${flags})
  pitviper_stand_in(clang ${BPF_COMPILER} --target=${triple} -Qunused-arguments)
  pitviper_stand_in(musl-gcc ${triple}-gcc -specs ${tools}/musl.specs)
  pitviper_stand_in(objcopy ${triple}-objcopy)
  pitviper_stand_in(ld.lld /usr/bin/ld.lld)
  pitviper_stand_in(pkg-config env PKG_CONFIG_SYSROOT_DIR=${CMAKE_SYSROOT}
                    PKG_CONFIG_LIBDIR=$ENV{PKG_CONFIG_LIBDIR} ${PKG_CONFIG_EXECUTABLE})
endif()

add_custom_command(
  OUTPUT ${native_fixtures}/built
  COMMAND sh -c "PATH=${tools}:$PATH sh ${native_sources}/build.sh"
  COMMAND ${CMAKE_COMMAND} -E touch built
  DEPENDS ${native_inputs}
  WORKING_DIRECTORY ${native_fixtures}
  COMMENT "Building the native fixtures"
  VERBATIM)
add_custom_target(native-fixtures DEPENDS ${native_fixtures}/built)

add_dependencies(unit-tests native-fixtures)
target_compile_definitions(unit-tests PRIVATE NATIVE_FIXTURES="${native_fixtures}")
