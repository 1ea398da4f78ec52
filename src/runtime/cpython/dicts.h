/* Looks things up in CPython's dictionaries and in its instances' attributes.
 *
 * The target runs on meanwhile, so any result may be missing. Each is an object, or 0. */
#pragma once

#include "runtime/cpython/interpreter.h"

/* `key` is short and ASCII. */
pv_address pv_python_dict_string(const struct pv_python *python, pv_address dict, const char *key);

/* `key` is below 2^61, so that it is its own hash. */
pv_address pv_python_dict_integer(const struct pv_python *python, pv_address dict, uint64_t key);

/* Only the instance's own attributes, not its class's. */
pv_address pv_python_attribute(const struct pv_python *python, pv_address object, const char *name);
