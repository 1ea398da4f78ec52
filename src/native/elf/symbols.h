/* The function symbols of one table. Their names stay in the file until they are asked for. */
#pragma once

#include "native/elf/elf_file.h"

/* Where a symbol table and its strings lie in a file. */
struct pv_symbol_table {
    const struct pv_elf *elf;
    uint64_t offset, count;
    uint64_t strings, strings_size;
};

/* Each gives a table with a count of 0 if there is none. The first accepts NULL. */
struct pv_symbol_table pv_symbol_table_full(const struct pv_elf *elf);
struct pv_symbol_table pv_symbol_table_dynamic(const struct pv_elf *elf);

/* A string to free, cut at a limit; or NULL if it is empty or unreadable. */
char *pv_symbol_table_string(const struct pv_symbol_table *table, uint32_t offset);

/* The same for the file's `index`th dynamic entry with this tag, such as DT_NEEDED. */
char *pv_symbol_table_dynamic_string(const struct pv_elf *elf, int64_t tag, size_t index);

struct pv_symbol {
    uint64_t address;
    uint32_t size;
    uint32_t name : 31;
    uint32_t is_local : 1;
};

/* All zeros is empty. */
struct pv_symbols {
    struct pv_symbol_table table;
    PV_ARRAY(struct pv_symbol) list; /* in order of address */
};

/* The table's file must outlive the symbols. */
void pv_symbols_load(struct pv_symbols *symbols, struct pv_symbol_table table);

/* The best-known name, to free, of the symbols whose extent holds `address`; or NULL. */
char *pv_symbols_find(const struct pv_symbols *symbols, uint64_t address);

void pv_symbols_release(struct pv_symbols *symbols);
