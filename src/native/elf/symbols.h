/* Finds a file's .symtab or .dynsym, and the function symbol that covers an address.
 *
 * The index takes 16 bytes a symbol. Names stay in the file until they are asked for, whereas
 * libelf would load the whole string table. */
#pragma once

#include "native/elf/elf_file.h"

struct pv_gnu_hash_header {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
};

/* Where a symbol table and its strings lie in a file. */
struct pv_symbol_table {
    const struct pv_elf *elf;
    uint64_t offset, count;
    uint64_t strings, strings_size;
};

/* .symtab and .dynsym. The count is 0 if there is none. The first accepts NULL, and the second uses
 * PT_DYNAMIC if the file has no sections. */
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

/* The name of the symbol that covers `address`, which the caller frees; or NULL. Among aliases it
 * prefers the public one: `read` rather than `__libc_read`. */
char *pv_symbols_find(const struct pv_symbols *symbols, uint64_t address);

void pv_symbols_release(struct pv_symbols *symbols);
