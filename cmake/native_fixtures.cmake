# Builds the programs and libraries that the unit tests of src/native/ run and read.

set(native_sources ${PROJECT_SOURCE_DIR}/tests/targets/native)
set(native_fixtures ${PROJECT_BINARY_DIR}/native-fixtures)
file(GLOB native_inputs CONFIGURE_DEPENDS ${native_sources}/*)
file(MAKE_DIRECTORY ${native_fixtures})

add_custom_command(
  OUTPUT ${native_fixtures}/built
  COMMAND sh ${native_sources}/build.sh
  COMMAND ${CMAKE_COMMAND} -E touch built
  DEPENDS ${native_inputs}
  WORKING_DIRECTORY ${native_fixtures}
  COMMENT "Building the native fixtures")
add_custom_target(native-fixtures DEPENDS ${native_fixtures}/built)

add_dependencies(unit-tests native-fixtures)
target_compile_definitions(unit-tests PRIVATE NATIVE_FIXTURES="${native_fixtures}")
