# Code for one CPU is in files whose names end with that CPU's. PITVIPER_CPU is the one in use.

set(PITVIPER_CPU ${CMAKE_SYSTEM_PROCESSOR})
set(other_cpus x86_64 aarch64)
if(NOT PITVIPER_CPU IN_LIST other_cpus OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR "pitviper is a 64-bit program for x86_64 or aarch64, and this compiler does "
                      "not make one (the CPU is ${PITVIPER_CPU}).")
endif()
list(REMOVE_ITEM other_cpus ${PITVIPER_CPU})

# Its char is unsigned by default. This way text is read alike on every CPU.
if(PITVIPER_CPU STREQUAL aarch64)
  add_compile_options(-fsigned-char)
  # For clang-tidy, which reads these flags: clang 14 has no stack clash protection on this CPU.
  add_compile_options(-Wno-unused-command-line-argument)
endif()

macro(pitviper_drop_other_cpus files)
  foreach(cpu IN LISTS other_cpus)
    list(FILTER ${files} EXCLUDE REGEX "_${cpu}\\.c$")
  endforeach()
endmacro()
