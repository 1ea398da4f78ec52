/* The code objects of one PyPy process, by the ids that _vmprof gives them. No id is used twice. */
#pragma once

#include "base/cursor.h"

enum pv_pypy_role {
    PV_PYPY_PROGRAM,
    PV_PYPY_STARTUP,     /* PyPy's own main program, which no traceback shows */
    PV_PYPY_BOOTSTRAP,   /* pitviper's */
    PV_PYPY_THREAD_ROOT, /* the same, and all that a thread runs is above it */
};

struct pv_pypy_code {
    uint64_t identity; /* of all the rest */
    enum pv_pypy_role role;
    int32_t first_line;
    int32_t inner_tid; /* of a thread's root */
    uint32_t file;     /* where its name starts in `function` */
    char function[];
};

struct pv_pypy_codes;

struct pv_pypy_codes *pv_pypy_codes_new(void);

/* For a forked process, which never names the code that it came with. `parent` may be freed first.
 */
void pv_pypy_codes_inherit(struct pv_pypy_codes *codes, struct pv_pypy_codes *parent);

/* What `is_certain` is never replaced. */
void pv_pypy_codes_learn(struct pv_pypy_codes *codes, uint64_t id, struct pv_cursor function,
                         struct pv_cursor file, int32_t first_line, bool is_certain);

/* NULL if it is not known. It lasts as long as `codes`. */
const struct pv_pypy_code *pv_pypy_codes_find(const struct pv_pypy_codes *codes, uint64_t id);

void pv_pypy_codes_free(struct pv_pypy_codes *codes);
