# Makes a fault in reading untrusted input harder to turn into control of the program.

include(CheckCCompilerFlag)
include(CheckCSourceCompiles)

add_compile_options(-fPIE -fstack-protector-strong -fstack-clash-protection)
# The static program has -static-pie instead.
add_link_options($<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:NAME>,pitviper-static>>:-pie>
                 LINKER:-z,relro,-z,now,-z,noexecstack)

# A compiler has only its own CPU's way to guard returns and indirect jumps.
foreach(flag -fcf-protection=full -mbranch-protection=standard)
  string(MAKE_C_IDENTIFIER "HAS${flag}" has_flag)
  check_c_compiler_flag("-Werror ${flag}" ${has_flag})
  if(${has_flag})
    add_compile_options(${flag})
  endif()
endforeach()

# The sanitizers check the same calls, and must see them as they are.
if(NOT PITVIPER_SANITIZERS)
  # Level 3 also checks sizes that are known only at run time. It needs GCC 12 and glibc 2.35.
  set(CMAKE_REQUIRED_FLAGS "-O2 -Werror -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3")
  check_c_source_compiles("#include <string.h>\nint main(void) { return 0; }" HAS_FORTIFY_3)
  unset(CMAKE_REQUIRED_FLAGS)
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=$<IF:$<BOOL:${HAS_FORTIFY_3}>,3,2>)
endif()
