/* Puts untrusted text into a stream. */
#pragma once

#include <stdio.h>

#include "base/text.h"

void pv_escaped_write(FILE *out, const char *string, enum pv_escape style);

/* Writes `prefix` as it is, then `string` as a JSON string. */
void pv_put_json(FILE *out, const char *prefix, const char *string);

/* The same, but the empty string becomes null. */
void pv_put_json_or_null(FILE *out, const char *prefix, const char *string);
