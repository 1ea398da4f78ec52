/* Tells the writes by which a word of memory is taken from those that only keep an object's books.
 *
 * The word is at a multiple of 16 bytes. Allocators round sizes up to that, so it is seldom in the
 * padding of a block, which its owner would never write. But it may be a reference count, or a link
 * in a collector's list, and any code changes those. They are known by their shape. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    PV_WATCH_ALIGNMENT = 16
};

/* The watched word, and those that follow it. All zeros is new memory. */
struct pv_words {
    uint64_t at[4];
    bool is_link; /* it is the forward link of a member of a doubly linked list */
};

/* `after` is as the write left them; it is a link if the member before it points to it. Renews
 * `known`, and says whether the write gave the word a new use. */
bool pv_writes_takes(struct pv_words *known, struct pv_words after);

/* Whether words that were not watched meanwhile can still be of the same object. */
bool pv_writes_is_unchanged(const struct pv_words *known, const struct pv_words *now);
