/* Labels for the references that the keys of a dict stand for. A key is the program's data, and is
 * not shown unless that was asked for. The name of an attribute or a variable is its code. */
#pragma once

#include "runtime/cpython/heap/reader.h"

/* ".name", for a key in a __dict__ that is an interned identifier, as those in source code are. */
uint32_t pv_python_attribute_label(struct pv_object_reader *reader, pv_address key);

/* "['key']", with the key as repr() has it. */
uint32_t pv_python_key_label(struct pv_object_reader *reader, pv_address key);

/* Appends a string, unless it is too long to be a name. */
bool pv_python_add_short_name(struct pv_object_reader *reader, pv_address string,
                              struct pv_text *name);
