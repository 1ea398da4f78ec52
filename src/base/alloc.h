/* Allocation that never returns NULL: out of memory, the program prints a message and exits.
 *
 * So callers must bound every size that comes from a target or a file. Release results with
 * free(). */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/scope.h"

#define PV_ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

/* Zeroed room for `count` items. */
PV_ALLOCATES void *pv_alloc(size_t count, size_t size);
PV_ALLOCATES void *pv_resize(void *block, size_t count, size_t size);

PV_ALLOCATES char *pv_strdup(const char *text);
PV_ALLOCATES char *pv_strndup(const char *text, size_t length);
PV_ALLOCATES PV_PRINTF(1, 2) char *pv_sprintf(const char *format, ...);
PV_ALLOCATES PV_PRINTF(1, 0) char *pv_vsprintf(const char *format, va_list arguments);

/* Prints that message and exits. For when a library reports that it is out of memory. */
_Noreturn void pv_out_of_memory(void);

#define PV_NEW(type) ((type *)pv_alloc(1, sizeof(type)))
