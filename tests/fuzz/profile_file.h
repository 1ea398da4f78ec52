/* Does with a profile's file what `convert`, `report` and `diff` do, and checks what they write. */
#pragma once

#include "fuzz.h"

/* The first bytes of an input, which stand for a command line. */
struct fuzz_command {
    uint8_t action, view, filter, source;
};

struct fuzz_command fuzz_take_command(struct pv_cursor *input);

/* Returns whether the file was accepted. */
bool fuzz_profile_file(struct fuzz_command command, struct pv_cursor content);
