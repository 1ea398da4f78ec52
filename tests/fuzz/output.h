/* Catches what a writer writes, and checks that no input has become more than text in it. */
#pragma once

#include <stdio.h>

#include "fuzz.h"

struct fuzz_output {
    FILE *stream;
    char *bytes;
    size_t size;
};

FILE *fuzz_output_open(struct fuzz_output *output);
struct pv_cursor fuzz_output_so_far(struct fuzz_output *output);
void fuzz_output_release(struct fuzz_output *output);

void fuzz_check_json(struct fuzz_output *output);

/* It has no control character but the ends of lines, and tabs. */
void fuzz_check_plain(struct fuzz_output *output);
