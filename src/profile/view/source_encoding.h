/* Decodes a source file by its coding line (PEP 263), to be shown. A profile keeps the bytes. */
#pragma once

/* The text as UTF-8, for the caller to free. It is a plain copy if the text is UTF-8 already, or
 * names none of the single-byte encodings in cmake/encodings.cmake. A byte that its encoding lacks
 * is kept, so the result must still be escaped. */
char *pv_source_decode(const char *text);
