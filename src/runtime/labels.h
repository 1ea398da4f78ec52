/* Labels say what work a thread or task is doing: its request, its trace, and variables that the
 * user names. labeller.h has the part of a runtime that reads them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PV_MOST_LABEL_VARIABLES = 8,
    PV_LONGEST_LABEL_VARIABLE = 63,
};

#define PV_REQUEST_KEY "request"

/* All zeros asks for none. */
struct pv_wanted_labels {
    bool requests;
    bool awaiters; /* with labels, the stacks of the tasks that await a thread's work */
    size_t variable_count;
    const char *variables[PV_MOST_LABEL_VARIABLES]; /* ASCII */
};

static inline bool pv_labels_are_wanted(const struct pv_wanted_labels *options)
{
    return options->requests || options->variable_count;
}

/* The labels of one stack. All zeros is none. */
struct pv_found_labels {
    /* Where they start in a text, and how many there are. Each is a key and a value, neither empty,
     * and each of those ends in a NUL. No key comes twice. */
    size_t start;
    uint32_t count;
    bool are_unconfirmed; /* so there are none, though there may be some to have */

    bool is_path; /* the request's label is its client's choice, rather than the program's */
    /* Tells the request from all others of its process; 0 if nothing does. If it `may_recur`, it
     * only tells it from its thread's request before. */
    uint64_t fingerprint;
    bool may_recur;
};
