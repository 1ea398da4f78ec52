#include "base/array.h"

#include "base/alloc.h"

enum {
    FIRST_CAPACITY = 8
};

void *pv_array_enlarge(void *items, size_t *capacity, size_t wanted, size_t size)
{
    size_t grown = PV_MAX(*capacity + *capacity / 2, (size_t)FIRST_CAPACITY);
    *capacity = PV_MAX(wanted, grown);
    return pv_resize(items, *capacity, size);
}

void pv_array_sort(void *items, size_t count, size_t size,
                   int (*compare)(const void *, const void *))
{
    /* qsort() must not be given the null pointer of an empty array. */
    if (count > 1)
        qsort(items, count, size, compare);
}
