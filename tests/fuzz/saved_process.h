/* A made-up process, which is read as that of a core file is. */
#pragma once

#include "fuzz.h"
#include "profile/view/view.h"
#include "sampler/sampler.h"
#include "target/core/core.h"

/* It has no thread, memory or file yet. */
struct pv_core *fuzz_core_new(pid_t pid, const struct pv_mappings *mappings);

/* Those of `dump`, with all that it can show. */
struct pv_sampler_options fuzz_dump_options(void);

/* Writes a dump in both layouts, and checks them. */
void fuzz_write_dump(const struct pv_profile *profile);
void fuzz_write_dump_in_view(const struct pv_profile *profile, const struct pv_view *view);
