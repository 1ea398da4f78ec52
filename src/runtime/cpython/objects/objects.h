/* Reads type names, bytes and strings from a CPython process. The other readers of objects build on
 * this. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"
#include "runtime/cpython/detect/interpreter.h"
#include "target/memory/memory.h"

/* As in target/memory/memory.h, but through the page cache of `python->reader` if that is set. */
bool pv_python_read(const struct pv_python *python, pv_address address, void *out, size_t size);
uint64_t pv_python_word(const struct pv_python *python, pv_address address);
void pv_python_read_pieces(const struct pv_python *python, struct pv_piece *pieces, size_t count);

/* Whether `object` can be read and its type has this name. */
bool pv_python_type_is(const struct pv_python *python, pv_address object, const char *name);
bool pv_python_type_has_name(const struct pv_python *python, pv_address type, const char *name);

/* How much of the start of a bytes or string object is enough to find its contents. */
#define PV_PYTHON_HEADER_SIZE 64

/* Where the contents of a bytes or string object are. */
struct pv_python_contents {
    pv_address address;
    uint64_t size;  /* in bytes */
    unsigned width; /* of a code point: 1, 2 or 4; or 0 for bytes in no known encoding */
};

/* `header` is a copy of the object's start. A name is a str, which on 2.7 means bytes. False if the
 * header is implausible. */
bool pv_python_find_bytes(const struct pv_python *python, pv_address object,
                          struct pv_cursor header, struct pv_python_contents *contents);
bool pv_python_find_name(const struct pv_python *python, pv_address object, struct pv_cursor header,
                         struct pv_python_contents *contents);

/* Longer names are cut. No real path is longer. */
#define PV_PYTHON_NAME_LIMIT 4096

/* Appends a copy of a name's contents as UTF-8. Bytes that Python could not decode, which it holds
 * as surrogates, become those bytes again. */
void pv_python_decode_name(struct pv_cursor copy, unsigned width, struct pv_text *text);

/* Reads, decodes and appends one name. False if it cannot be read. */
bool pv_python_read_name(const struct pv_python *python, pv_address object, struct pv_text *text);
