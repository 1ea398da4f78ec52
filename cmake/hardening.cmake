# Makes a fault in reading untrusted input harder to turn into control of the program.

add_compile_options(-fstack-protector-strong)
add_link_options(LINKER:-z,relro,-z,now)
# The sanitizers check the same calls, and must see them as they are.
if(NOT PITVIPER_SANITIZERS)
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()
