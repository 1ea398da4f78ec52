/* Embeds a file in the program at build time, with the assembler's .incbin. */
#pragma once

/* Defines `name` as the bytes of the file at `path`, then a NUL, and `name_end` as that NUL. */
#define PV_EMBED(name, path)                                                                       \
    __asm__(".pushsection .rodata\n"                                                               \
            ".balign 8\n" #name ":\n"                                                              \
            ".incbin \"" path "\"\n" #name "_end:\n"                                               \
            ".byte 0\n"                                                                            \
            ".popsection\n");                                                                      \
    extern const char name[] __attribute__((visibility("hidden")));                                \
    extern const char name##_end[] __attribute__((visibility("hidden")))
