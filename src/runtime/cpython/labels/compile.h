/* Compiles queries into a plan.
 *
 * A query is a list of steps with spaces between them. It starts with the name of a variable, if
 * its subject is a frame, or with `@` for the subject itself. Each further step leads on:
 *
 *   .name    to an instance's own attribute        [name]   to a dict's value
 *   :name    to one of its __slots__               [name*]  the same, by the start of its key
 *   ^name    to a function's free variable         [2]      to an item of a tuple or list
 *   #2       to a word of an object's body         %2       to a word of a task's own fields
 *   <name>   nowhere, if its type has this name    ?name    nowhere, if it has this attribute
 *
 * `^` and `#` trust the type, so `<name>` comes before them. In `a/b`, step b is tried if step a
 * fails. In `a | b`, the query b is tried if the query a fails. */
#pragma once

#include "runtime/cpython/labels/plan.h"
#include "runtime/cpython/objects/heap.h"

/* Only `plan` need be set. */
struct pv_compiler {
    struct pv_label_plan *plan;
    size_t step_count, name_count; /* that are used of it */
    bool is_full;                  /* the last call failed for that */
};

/* Gives the query's number. That is 0 for NULL, if the code lacks a variable, or if the plan is
 * full. `heap` and `code` are needed only for variables. */
uint16_t pv_compile(struct pv_compiler *compiler, const char *query, struct pv_heap *heap,
                    pv_address code);

/* Gives a step that only holds a name, or 0. */
uint16_t pv_compile_name(struct pv_compiler *compiler, const char *name);
