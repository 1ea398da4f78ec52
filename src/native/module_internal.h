/* The fields of a module, and the calls on its table that only native/ uses. */
#pragma once

#include "base/map.h"
#include "native/elf/elf_file.h"
#include "native/library.h"
#include "native/process_root.h"
#include "target/memory/mappings.h"

/* Bytes that show, when read from a process, that this module is still the one mapped there: its
 * build id, or else its first page. */
struct pv_module_fingerprint {
    uint64_t address;
    size_t size; /* at most a page */
    uint64_t hash;
};

struct pv_module {
    /* These never change, so the symbolizer's thread may read them while the module is held for
     * it. */
    uint64_t id;
    char *path;
    enum pv_library_role role;
    struct pv_elf *elf;
    struct pv_process_root
        *root;              /* NULL if it is shared between roots that do not trust each other */
    struct pv_creds creds;  /* of the first process that mapped it, for its debug files */
    const char *inner_path; /* the end of `path` that starts at that process's root */
    struct pv_file early_debug_file; /* see pv_debug_file_open_early() */
    struct pv_module_fingerprint fingerprint;

    /* These belong to the sampling thread. */
    uint64_t key;
    uint64_t last_use;
    size_t holders; /* the reference count, which includes the table's */
    struct pv_rule_cache *rule_cache;
    struct pv_map spins; /* by address, for native/code/spin.h */
};

/* The module behind a mapping, with a reference for the caller; or NULL. `header` is where the
 * file's first byte is mapped, or 0. */
struct pv_module *pv_modules_open(struct pv_modules *modules, struct pv_process *process,
                                  struct pv_process_root *root, const struct pv_mapping *mapping,
                                  pv_address header);

/* Drops the least recently used of the unused modules, down to the number that is kept. */
void pv_modules_trim(struct pv_modules *modules);
