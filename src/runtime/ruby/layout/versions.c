#include "runtime/ruby/layout/versions.h"

#include <pthread.h>

#include "base/scope.h"

struct series {
    int major, minor;
    struct pv_ruby_layout layout;
};

/* A pthread_mutex_t has 40 bytes, except in glibc on aarch64, where it has 48. */
#define BY_MUTEX(narrow, wide) (narrow)
static const struct series with_narrow_mutex[] = {
#include "runtime/ruby/layout/versions/all.inc"
};
#undef BY_MUTEX

#define BY_MUTEX(narrow, wide) (sizeof(pthread_mutex_t) == 40 ? (narrow) : (wide))
static const struct series with_glibc[] = {
#include "runtime/ruby/layout/versions/all.inc"
};

const struct pv_ruby_layout *pv_ruby_layout_of(int major, int minor, bool uses_glibc)
{
    const struct series *known = uses_glibc ? with_glibc : with_narrow_mutex;
    for (size_t i = 0; i < PV_COUNT(with_glibc); i++)
        if (known[i].major == major && known[i].minor == minor)
            return &known[i].layout;
    return NULL;
}
