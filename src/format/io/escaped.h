/* Writes untrusted text to a stream, with the escapes of base/text.h. */
#pragma once

#include <stdio.h>

#include "base/text.h"

void pv_escaped_write(FILE *out, const char *string, enum pv_escape style);
