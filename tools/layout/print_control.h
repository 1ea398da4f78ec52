/* The part of print_layout.c that prints what it takes to read bytecode and `with` blocks. */
#if SINCE(13)
#define NEED_OPCODE_METADATA
#include <internal/pycore_opcode_metadata.h>
#elif SINCE(11)
#define NEED_OPCODE_TABLES
#include <internal/pycore_opcode.h>
#endif

#if SINCE(8)
/* As enum pv_opcode_class. */
static char class_of(int opcode)
{
#if SINCE(13)
    if (opcode == ENTER_EXECUTOR)
        return '?';
#endif
#if SINCE(12)
    if (opcode >= MIN_INSTRUMENTED_OPCODE)
        return '?';
#endif
#if SINCE(11)
    opcode = _PyOpcode_Deopt[opcode];
#endif
    switch (opcode) {
    case EXTENDED_ARG:
        return 'x';
#if SINCE(14)
    case LOAD_FAST_BORROW:
#endif
#if SINCE(12)
    case LOAD_FAST_CHECK:
#endif
    case LOAD_FAST:
        return 'l';
#if SINCE(14)
    case LOAD_FAST_BORROW_LOAD_FAST_BORROW:
#endif
#if SINCE(13)
    case LOAD_FAST_LOAD_FAST:
    case STORE_FAST_LOAD_FAST:
        return 'L';
#endif
    case LOAD_DEREF:
        return 'c';
    case LOAD_NAME:
        return 'g';
    case LOAD_GLOBAL:
        return SINCE(11) ? 'G' : 'g';
#if !SINCE(12)
    case LOAD_METHOD:
#endif
    case LOAD_ATTR:
        return SINCE(12) ? 'A' : 'a';
#if !SINCE(11)
    case SETUP_WITH:
        return 'w';
#endif
    default:
        return '.';
    }
}

#if SINCE(11)
static char caches_of(int opcode)
{
    return class_of(opcode) == '?' ? '0' : '0' + _PyOpcode_Caches[_PyOpcode_Deopt[opcode]];
}
#endif

static void print_by_opcode(const char *name, char (*describe)(int opcode))
{
    printf("        .control.%s =", name);
    for (int opcode = 0; opcode < 256; opcode++)
        printf("%s%c%s", opcode % 64 ? "" : "\n            \"", describe(opcode),
               opcode % 64 == 63 ? "\"" : "");
    puts(",");
}
#endif

static void print_control(void)
{
#if SINCE(11)
    OFFSET(control.globals, _PyInterpreterFrame, f_globals);
    OFFSET(control.exception_table, PyCodeObject, co_exceptiontable);
    FIELD(control.exit_is_unbound, SINCE(14));
    print_by_opcode("caches", caches_of);
#elif SINCE(8)
    OFFSET(control.globals, PyFrameObject, f_globals);
    OFFSET(control.value_stack, PyFrameObject, f_valuestack);
    OFFSET(control.block_count, PyFrameObject, f_iblock);
#endif
#if SINCE(8)
    print_by_opcode("opcodes", class_of);
#endif
}
