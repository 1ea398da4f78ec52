/* Maps a line of a C file that Cython generated back to its .pyx file and line, by the comments
 * that Cython writes before each statement. */
#pragma once

#include "base/intern.h"
#include "native/module_internal.h"

struct pv_cython_statement {
    uint32_t c_line;
    uint32_t file, line;
};

/* For one module. All zeros has read nothing yet. */
struct pv_cython_lines {
    char *c_path; /* a module has one generated file; this is the one that was last asked about */
    size_t loads;
    PV_ARRAY(struct pv_cython_statement) statements;
    struct pv_intern files;
};

/* Changes `*file` and `*line` if the C file is at its path or beside the module, in the target's
 * root. The new text is valid until the release. */
void pv_cython_lines_map(struct pv_cython_lines *lines, const struct pv_module *module,
                         const char **file, uint32_t *line);

void pv_cython_lines_release(struct pv_cython_lines *lines);
