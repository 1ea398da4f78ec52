/* Reads some source files as one process would, on a thread of its own. A slow file system then
 * delays no tick, and the rest of pitviper keeps its rights. */
#pragma once

#include "base/timed_thread.h"
#include "profile/model/profile.h"
#include "sampler/source_code/fs_context.h"

struct pv_source_fetch_file {
    pv_string_id id;
    char *path;
    char *text; /* NULL unless it was read */
    bool is_too_large;
};

struct pv_source_fetch {
    struct pv_fs_context *fs_context;
    PV_ARRAY(struct pv_source_fetch_file) files;
    struct pv_text roots; /* as pv_runtime_kind.list_source_roots gives them */
    size_t room;          /* for all the texts */
    bool lacks_rights;    /* those of the process could not be taken, so nothing was read */
    struct pv_timed_thread *thread;
};

/* Until pv_source_fetch_wait() is true, the fetch belongs to its thread. */
PV_MUST_CHECK bool pv_source_fetch_start(struct pv_source_fetch *fetch);

/* Whether it is done, or is within `patience` nanoseconds. Once true, it must not be asked again.
 */
bool pv_source_fetch_wait(struct pv_source_fetch *fetch, int64_t patience);

void pv_source_fetch_free(struct pv_source_fetch *fetch);
