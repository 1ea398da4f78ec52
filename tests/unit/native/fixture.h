/* Reaches the binaries of tests/targets/native/, and names addresses in them. */
#pragma once

#include "base/text.h"
#include "native/address_space.h"
#include "native/symbolize/symbolizer.h"

#define FIXTURE(name) (NATIVE_FIXTURES "/" name)

/* Everything that unwinding and symbolizing need for one process. */
struct observer {
    struct pv_process *process;
    struct pv_modules *modules;
    struct pv_address_space *space;
    struct pv_symbolizer *names;
};

void observer_begin(struct observer *observer, pid_t pid);
void observer_release(struct observer *observer);

/* Maps the whole file into this process, which must be the observed one, without loading it. */
void *observer_map(struct observer *observer, const char *path, struct pv_module **module);

/* Waits for the answer. */
const struct pv_symbolized *observer_name(struct observer *observer, struct pv_module *module,
                                          uint64_t address, enum pv_symbolize_detail detail);

/* A symbol's address and size according to nm. */
uint64_t fixture_symbol(const char *path, const char *symbol, uint64_t *size);

void fixture_read(const char *path, struct pv_text *bytes);
void fixture_write(const char *path, const void *bytes, size_t size);
void fixture_copy(const char *from, const char *to);

/* A folder that is removed, with all in it, at the end of its scope. */
struct scratch {
    PV_ARRAY(char *) paths;
};

/* A path in the folder, valid until the release. The folders that lead to it are made. */
const char *scratch_path(struct scratch *scratch, const char *name);
void scratch_release(struct scratch *scratch);
