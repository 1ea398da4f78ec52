/* Finds the keys of dicts, and the attributes of instances, without copying them. */
#pragma once

#include "runtime/cpython/heap/types.h"

/* A PyDictKeysObject. */
struct pv_python_keys {
    struct pv_python_table table;
    uint64_t size;        /* in bytes */
    uint64_t value_count; /* that a split dict with these keys has room for */
    bool is_shared;
};

/* False if they are implausible. */
bool pv_python_read_keys(struct pv_object_reader *reader, pv_address address,
                         struct pv_python_keys *keys);

/* The same for a dict's, with its values if it is split. */
bool pv_python_read_dict(struct pv_object_reader *reader, pv_address dict,
                         struct pv_python_keys *keys);

/* An instance has a dict, or from 3.11 perhaps only values, under the keys of its type. */
struct pv_python_attributes {
    pv_address dict;
    struct pv_python_table table; /* of those values; else empty */
    uint64_t values_size;         /* that sys.getsizeof() counts for no object */
};

struct pv_python_attributes pv_python_find_attributes(struct pv_object_reader *reader,
                                                      const struct pv_python_type *type,
                                                      pv_address address);
