/* DWARF of a megabyte for main(), for which libdw would take tens of gigabytes. With -DPATHS it
 * lists many files in a folder with a long name. Otherwise many units share a long table. */
#ifdef PATHS
#define UNITS 1
#define ABBREVIATIONS 0
#define FILES 50000
#else
#define UNITS 10000
#define ABBREVIATIONS 100000
#define FILES 1
#endif

    .section .debug_abbrev, ""
    .set code, 2
    .rept ABBREVIATIONS
    .uleb128 code
    .byte 0x24, 0, 0, 0
    .set code, code + 1
    .endr
    /* A compile unit, with its line table, start and size. */
    .byte 1, 0x11, 0, 0x10, 0x17, 0x11, 0x01, 0x12, 0x0b, 0, 0, 0

    .section .debug_info, ""
    .rept UNITS
    .4byte 21
    .2byte 4
    .4byte 0
    .byte 8, 1
    .4byte 0
    .8byte main
    .byte 255
    .endr

    .section .debug_line, ""
    .4byte end - version
version:
    .2byte 4
    .4byte program - header
header:
    .byte 1, 1, 1, -5, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1
    .fill 500000, 1, 'd'
    .byte 0, 0
    .rept FILES
    .byte 'a', 0, 1, 0, 0
    .endr
    .byte 0
program:
    /* One row, for 127 bytes from main() on. */
    .byte 0, 9, 2
    .8byte main
    .byte 1, 2, 127, 0, 1, 1
end:

    .section .note.GNU-stack, "", %progbits
