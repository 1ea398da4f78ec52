/* Copies one code object, for the cache of code.h. */
#pragma once

#include "runtime/cpython/bpf/plan.h"
#include "runtime/cpython/frames/code.h"

enum {
    PV_CODE_UNIT = 2,
    PV_CODE_SUSPICION = 32, /* walks for which an address counts as lately reused */
};

struct pv_code_header {
    uint8_t bytes[PV_LAYOUT_CODE_LIMIT];
};

/* Each fills in `code`, which is to be released even if it fails: one from the process, at the
 * code's address, and one from what the BPF program sent. */
bool pv_code_copy(struct pv_codes *codes, struct pv_code *code);
bool pv_code_read_note(struct pv_codes *codes, const struct pv_code_note *note,
                       struct pv_cursor contents, struct pv_code *code);
void pv_code_release(struct pv_code *code);

uint64_t pv_code_fingerprint(const struct pv_layout *layout, const struct pv_code_header *header);
bool pv_code_is_alive(const struct pv_layout *layout, const struct pv_code_header *header);
size_t pv_code_copy_size(const struct pv_python_contents *part);
