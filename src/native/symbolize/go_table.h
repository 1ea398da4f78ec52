/* Reads Go's .gopclntab, for Go 1.18 and later: each function's name, and its frame size at each
 * instruction. Go's runtime needs that table, so even stripped binaries have it.
 *
 * Go's own parser, debug/gosym, is no C library, and loads the table whole. This searches it in the
 * file. */
#pragma once

#include "native/elf/elf_file.h"

/* All zeros has yet to be opened. The table stays in the file. */
struct pv_go_table {
    bool is_opened;
    const struct pv_elf *elf;                     /* NULL if the file has no table */
    uint64_t text, names, frame_sizes, functions; /* addresses */
    uint64_t count;
    unsigned flags_offset;
};

struct pv_go_function {
    uint64_t start;
    uint32_t name, frame_sizes; /* offsets in those parts of the table */
    bool is_root;               /* of a goroutine or a thread */
    bool switches_stacks;       /* so its caller cannot be found */
};

/* Opens the table on first use. False if no Go function is at that address. */
bool pv_go_table_find(struct pv_go_table *table, const struct pv_elf *elf, uint64_t address,
                      struct pv_go_function *function);

/* A string to free, or NULL. */
char *pv_go_table_name(const struct pv_go_table *table, const struct pv_go_function *function);

/* How far sp has moved down from the function's entry to `address`. Negative if that is unknown. */
int32_t pv_go_table_frame_size(const struct pv_go_table *table,
                               const struct pv_go_function *function, uint64_t address);
