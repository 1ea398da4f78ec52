/* What is known of servers, frameworks and executors: which of their functions are anchors, and
 * how the variables of those lead to labels. A new one is a row in frameworks.c. */
#pragma once

#include "runtime/cpython/labels/plan.h"

/* One whose releases may differ in what their fields mean. A server needs none: it only has to hold
 * the environ or the scope, whose keys are standards. */
struct pv_package {
    const char *name;
    const char *module;         /* that has its __version__. Without one, it is taken as known */
    const char *first, *beyond; /* the releases that are known, up to but without the second */
};

struct pv_framework {
    /* A part of the path of its file, and its name without a class. Or else its arguments, in any
     * file; such a row matters only for the outermost request in a stack. */
    const char *file, *function;
    const char *arguments[3];
    const struct pv_package *package; /* may be NULL */
    const char
        *module; /* NULL, or has the function as a global: then no stack has to show it first */

    const char *queries[PV_ANCHOR_FIELDS]; /* see compile.h; each may be NULL */
    bool is_outermost, has_own_task;       /* as in struct pv_anchor */
    bool is_wsgi;                          /* whose paths hold bytes as code points */
    bool has_unique_name;                  /* so it needs no token */
    bool may_recur;                        /* as in struct pv_found_labels */
};

/* The first that fits a function counts. It ends with a row that has no file and no arguments. */
extern const struct pv_framework pv_frameworks[];

/* The queries that the members of struct pv_label_plan with these names are compiled from. */
struct pv_asyncio_queries {
    const char *callbacks[PV_PLAN_CALLBACKS], *awaiter, *generator;
};

struct pv_tracing_queries {
    struct pv_package package;
    const char *module, *class;
    const char *variable, *span, *span_fields[PV_SPAN_FIELDS];
};

extern const struct pv_asyncio_queries pv_asyncio_queries;
extern const struct pv_tracing_queries pv_tracing_queries;
