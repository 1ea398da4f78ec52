/* What every fuzz target has. A target is a file in targets/ that defines fuzz_one(). */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* Must not crash, leak memory or descriptors, or take long, whatever the input. Returns whether the
 * input went all the way through, as each seed must. */
bool fuzz_one(struct pv_cursor input);

/* A promise of the code under test. */
#define FUZZ_CHECK(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *what);

/* Whether a call succeeded. It frees the error, which must say something. */
bool fuzz_succeeds(struct pv_error *error);

/* Takes a byte, or 0 at the end, as one of `count` choices. */
unsigned fuzz_choose(struct pv_cursor *input, unsigned count);

/* Takes up to the next FUZZ_SEPARATOR, or the end. The copy lasts for this input, and a read past
 * its end is caught. */
struct pv_cursor fuzz_part(struct pv_cursor *input);
void fuzz_release_parts(void);
#define FUZZ_SEPARATOR "\n=====\n"

/* A file in memory. */
struct fuzz_file {
    int fd;
    char path[32];
};

struct fuzz_file fuzz_file_of(struct pv_cursor content);
void fuzz_file_release(struct fuzz_file *file);

/* Has calls of `name` from other files go to __wrap_NAME(), which may call __real_NAME(). CMake
 * finds these lines, and tells the linker. */
#define FUZZ_STAND_IN(name) __typeof__(name) __wrap_##name, __real_##name
