/* Looks up dict keys, module globals and instance attributes in a CPython process.
 *
 * Each lookup returns the address of an object, or 0. The target keeps running meanwhile, so a
 * lookup can miss a key that is there. */
#pragma once

#include "runtime/cpython/detect/interpreter.h"

/* `key` is short and ASCII. */
pv_address pv_python_dict_string(const struct pv_python *python, pv_address dict, const char *key);

/* `key` is below 2^61, so that it is its own hash. */
pv_address pv_python_dict_integer(const struct pv_python *python, pv_address dict, uint64_t key);

/* A variable of a module that the interpreter has imported. */
pv_address pv_python_global(const struct pv_python *python, pv_address interpreter,
                            const char *module, const char *name);

/* Only the instance's own attributes, not its class's. The second gives where one is kept. */
pv_address pv_python_attribute(const struct pv_python *python, pv_address object, const char *name);
pv_address pv_python_attribute_slot(const struct pv_python *python, pv_address object,
                                    const char *name);

/* Where a dict's entries are. An entry without a value is unused. */
struct pv_python_table {
    pv_address entries;
    uint64_t count;
    size_t words;      /* in an entry: perhaps a hash, then a key and a value */
    pv_address values; /* of a split dict, whose keys instances share; else 0 */
};

bool pv_python_find_table(const struct pv_python *python, pv_address dict,
                          struct pv_python_table *table);

static inline pv_address pv_python_key_slot(const struct pv_python_table *table, uint64_t index)
{
    return table->entries + ((index + 1) * table->words - 2) * sizeof(pv_address);
}

static inline pv_address pv_python_value_slot(const struct pv_python_table *table, uint64_t index)
{
    return table->values ? table->values + index * sizeof(pv_address)
                         : pv_python_key_slot(table, index) + sizeof(pv_address);
}
