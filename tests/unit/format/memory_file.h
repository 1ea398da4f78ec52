/* Bytes that can be opened by a path, and loaded. */
#pragma once

#include "base/error.h"
#include "profile/transform/filter.h"

struct memory_file {
    int fd;
    char path[32];
};

struct memory_file memory_file_of(const void *bytes, size_t size);

/* Holds the profile as a recording. */
struct memory_file memory_file_of_profile(const struct pv_profile *profile);

void memory_file_release(struct memory_file *file);

/* Initialises `profile`, at the most detail. */
PV_MUST_CHECK struct pv_error *memory_file_load(const void *bytes, size_t size,
                                                struct pv_profile *profile);

/* Notes for the user would flood the test's output. */
void silence_notes(void);
