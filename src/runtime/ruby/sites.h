/* The names and lines of the sites at which a process's frames were seen, by their keys.
 *
 * Each function and file is kept once, however often it is defined again. */
#pragma once

#include "base/intern.h"
#include "runtime/frames.h"
#include "runtime/ruby/decode/reading.h"

/* All zeros is empty. */
struct pv_ruby_sites {
    struct pv_map by_key; /* a function's id, and a line */
    struct pv_intern functions, strings;
    uint32_t epoch; /* how often all has been forgotten */
};

/* Forgets all if there is much. Frames that were placed before are then no longer known. */
void pv_ruby_sites_trim(struct pv_ruby_sites *sites);

static inline bool pv_ruby_sites_have(const struct pv_ruby_sites *sites, uint64_t key)
{
    return pv_map_find(&sites->by_key, key) != NULL;
}

/* The site stays unknown if the note is malformed, or if there is no room. */
void pv_ruby_sites_add(struct pv_ruby_sites *sites, struct pv_process *process,
                       const struct pv_ruby_note *note, struct pv_cursor contents);

/* Given frames whose `code` is a key, sets that and their `identity` and `position`. As in Ruby's
 * backtraces, a C function is at its caller's file and line. */
void pv_ruby_sites_place(const struct pv_ruby_sites *sites, struct pv_runtime_stack *stack);

/* As `describe` in runtime/frames.h. */
bool pv_ruby_sites_describe(const struct pv_ruby_sites *sites, const struct pv_runtime_frame *frame,
                            struct pv_source_place *place);

void pv_ruby_sites_release(struct pv_ruby_sites *sites);
