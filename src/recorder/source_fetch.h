/* Reads some source files as one process would, on a thread of its own. A slow file system then
 * delays no tick, and the rest of pitviper keeps its rights. */
#pragma once

#include "base/timed_thread.h"
#include "profile/model/profile.h"
#include "recorder/fs_context.h"

struct pv_errand_file {
    pv_string_id id;
    char *path;
    char *text; /* NULL unless it was read */
    bool is_too_large;
};

struct pv_errand {
    struct pv_vantage *vantage;
    PV_ARRAY(struct pv_errand_file) files;
    size_t room;       /* for all the texts */
    bool lacks_rights; /* those of the process could not be taken, so nothing was read */
    struct pv_timed_thread *thread;
};

/* Until pv_errand_wait() is true, the errand belongs to its thread. */
PV_MUST_CHECK bool pv_errand_start(struct pv_errand *errand);

/* Whether it is done, or is within `patience` nanoseconds. Once true, it must not be asked again.
 */
bool pv_errand_wait(struct pv_errand *errand, int64_t patience);

void pv_errand_free(struct pv_errand *errand);
