/* Scope-bound cleanup, so that an early return cannot leak memory or a descriptor, and a few macros
 * that every file uses. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#define PV_MUST_CHECK __attribute__((warn_unused_result))
#define PV_PRINTF(string, first) __attribute__((format(printf, string, first)))

#define PV_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PV_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PV_MAX(a, b) ((a) > (b) ? (a) : (b))

/* A `struct name` on which name_release() is called. All zeros must be safe to release. */
#define PV_AUTO(name) __attribute__((cleanup(name##_release))) struct name

/* A pointer to `struct name`, passed to name_free(). Its header says PV_DEFINE_AUTO_PTR(name). */
#define PV_AUTO_PTR(name) __attribute__((cleanup(name##_free_at))) struct name *
#define PV_DEFINE_AUTO_PTR(name)                                                                   \
    static inline void name##_free_at(struct name **pointer)                                       \
    {                                                                                              \
        if (*pointer)                                                                              \
            name##_free(*pointer);                                                                 \
        *pointer = NULL;                                                                           \
    }

/* A pointer that is passed to free(), and a descriptor that is closed unless it is negative. */
#define PV_AUTO_FREE __attribute__((cleanup(pv_free_at)))
#define PV_AUTO_FD __attribute__((cleanup(pv_close_at)))

/* Moves a pointer out of a scope-bound variable. */
#define PV_TAKE(pointer)                                                                           \
    ({                                                                                             \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

static inline void pv_free_at(void *pointer)
{
    free(*(void **)pointer);
}

static inline void pv_close_at(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Moves a descriptor out of a scope-bound variable. */
static inline int pv_take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}
