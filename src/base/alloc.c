#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

void pv_out_of_memory(void)
{
    /* Exiting also detaches from any thread that is paused. */
    fputs("Error: pitviper ran out of memory\n", stderr);
    quick_exit(1);
}

static void *present(void *block)
{
    if (!block)
        pv_out_of_memory();
    return block;
}

void *pv_alloc(size_t count, size_t size)
{
    return present(calloc(PV_MAX(count, 1), PV_MAX(size, 1)));
}

void *pv_resize(void *block, size_t count, size_t size)
{
    return present(reallocarray(block, PV_MAX(count, 1), PV_MAX(size, 1)));
}

char *pv_strdup(const char *text)
{
    return present(strdup(text));
}

char *pv_strndup(const char *text, size_t length)
{
    return present(strndup(text, length));
}

char *pv_vsprintf(const char *format, va_list arguments)
{
    char *text = NULL;
    return present(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *pv_sprintf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = pv_vsprintf(format, arguments);
    va_end(arguments);
    return text;
}
