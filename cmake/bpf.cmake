# Compiles the BPF program with clang, whatever compiles the rest, and has program.c embed it.

function(pitviper_embed_bpf_program target)
  set(source ${PROJECT_SOURCE_DIR}/src/source/bpf/sampler.bpf.c)
  set(object ${PROJECT_BINARY_DIR}/sampler.bpf.o)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/runtime/*.h
       ${PROJECT_SOURCE_DIR}/src/source/bpf/*.h ${PROJECT_SOURCE_DIR}/src/source/unwind_schedule.h
       ${PROJECT_SOURCE_DIR}/src/source/ticks.h ${PROJECT_SOURCE_DIR}/src/source/waker.h
       ${PROJECT_SOURCE_DIR}/src/target/register*.h)

  # Version 2 of the instruction set has no 32-bit registers, whose bounds older verifiers lose.
  set(flags -target bpf -mcpu=v2 -std=gnu17 -O2 -g -ffreestanding -fno-strict-aliasing
            -Wall -Wextra -Wshadow -D__${PITVIPER_CPU}__ -I${PROJECT_SOURCE_DIR}/src)
  if(CMAKE_SYSROOT)
    list(APPEND flags --sysroot=${CMAKE_SYSROOT})
  endif()
  # For a BPF target, clang does not look in the folder that has the host's <asm/types.h>.
  foreach(folder ${libbpf_INCLUDE_DIRS} ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
    list(APPEND flags -idirafter${folder})
  endforeach()
  if(PITVIPER_WERROR)
    list(APPEND flags -Werror)
  endif()
  # For tools/lint.
  string(REPLACE ";" "\n" lines "${flags}")
  file(WRITE ${PROJECT_BINARY_DIR}/bpf/compile_flags.txt "${lines}\n")

  add_custom_command(OUTPUT ${object} DEPENDS ${source} ${headers} VERBATIM
                     COMMAND ${BPF_COMPILER} ${flags} -c ${source} -o ${object})
  add_custom_target(bpf-object DEPENDS ${object})
  add_dependencies(${target} bpf-object)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/src/source/bpf/program.c PROPERTIES
                              OBJECT_DEPENDS ${object})
  target_compile_definitions(${target} PRIVATE PV_BPF_OBJECT="${object}")
endfunction()
