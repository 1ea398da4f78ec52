/* Growable arrays of any type.
 *
 * All zeros is an empty array. The owner releases it with PV_ARRAY_RELEASE or PV_AUTO_ARRAY.
 * Growing moves the items, so a pointer to one is valid only until the next PV_PUSH or
 * PV_RESERVE. */
#pragma once

#include <stddef.h>

#include "base/scope.h"

#define PV_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Marks a local array whose items are freed at the end of its scope. */
#define PV_AUTO_ARRAY PV_AUTO_FREE

/* Makes room for `wanted` items in all, and evaluates to the items. The count does not change. */
#define PV_RESERVE(array, wanted)                                                                  \
    ((array)->items = pv_array_grow((array)->items, &(array)->capacity, (wanted),                  \
                                    sizeof(__typeof__(*(array)->items))))

/* Appends a value, which must not refer to the array's own items. */
#define PV_PUSH(array, ...)                                                                        \
    (PV_RESERVE(array, (array)->count + 1), (array)->items[(array)->count++] = (__VA_ARGS__))

/* Removes the item that `item` points to, by moving the last one into its place. */
#define PV_SWAP_REMOVE(array, item) (*(item) = (array)->items[--(array)->count])

#define PV_ARRAY_RELEASE(array)                                                                    \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

#define PV_SORT(array, compare)                                                                    \
    pv_array_sort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare)

/* Loops with `item` pointing to each item. The array must not grow meanwhile. */
#define PV_EACH(item, array)                                                                       \
    for (__typeof__(*(array)->items) *item = (array)->items;                                       \
         item && item < (array)->items + (array)->count; item++)

/* Binary search of an array that is sorted by `member`: how many items have it at or below
 * `key`. */
#define PV_COUNT_UP_TO(array, member, key)                                                         \
    ({                                                                                             \
        size_t low_ = 0;                                                                           \
        for (size_t high_ = (array)->count; low_ < high_;) {                                       \
            size_t middle_ = (low_ + high_) / 2;                                                   \
            if ((array)->items[middle_].member <= (key))                                           \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })

/* Three-way comparison, for sorting. */
#define PV_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

__attribute__((returns_nonnull)) void *pv_array_enlarge(void *items, size_t *capacity,
                                                        size_t wanted, size_t size);

static inline void *pv_array_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    return items && wanted <= *capacity ? items : pv_array_enlarge(items, capacity, wanted, size);
}

void pv_array_sort(void *items, size_t count, size_t size,
                   int (*compare)(const void *, const void *));

#define PV_SWAP(a, b)                                                                              \
    do {                                                                                           \
        __typeof__(a) was_ = (a);                                                                  \
        (a) = (b);                                                                                 \
        (b) = was_;                                                                                \
    } while (0)
