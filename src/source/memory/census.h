/* Counts the objects of processes by type, now and then, to tell which types have grown.
 *
 * A count reads a whole heap, so it runs on a thread of its own, one at a time, and with rests
 * between. It never stops the process. */
#pragma once

#include "heap/type_counter.h"
#include "source/memory/report.h"

struct pv_type_count {
    struct pv_heap_types types;
    int64_t time; /* at which it began; 0 if there is none */
};

/* Of one process. All zeros is the start. */
struct pv_type_history {
    struct pv_type_count first, latest;
    int64_t tried_at;
    uint64_t first_resident, resident; /* at the first try, and at the last */
    struct pv_error *failure;          /* of the last try */
};

typedef PV_ARRAY(struct pv_type_change) pv_type_changes;

enum pv_census_need {
    PV_CENSUS_NOT_DUE,
    PV_CENSUS_DUE,
    PV_CENSUS_OUTDATED, /* it has had none, or has grown by a large part since */
    PV_CENSUS_URGENT,
};

/* `limit` is the resident size at which it may be killed, or 0. */
enum pv_census_need pv_type_history_need(const struct pv_type_history *history, uint64_t resident,
                                         uint64_t limit, int64_t now);

/* Appends the types that grew, most first. The names are the history's. */
void pv_type_history_compare(const struct pv_type_history *history, pv_type_changes *changes);

void pv_type_history_release(struct pv_type_history *history);

/* All zeros is idle. */
struct pv_census {
    struct pv_type_history *subject; /* NULL while it is idle */
    int64_t ended_at, cost;          /* of the last count */
    struct pv_census_job *job;
};

/* Does nothing while it is busy or, as far as the need allows, resting from the last count. */
void pv_census_start(struct pv_census *census, struct pv_type_history *history, pid_t pid,
                     uint64_t resident, enum pv_census_need need);

bool pv_census_is_done(const struct pv_census *census);

/* Lets the count go on until `deadline` at most, and enters it in its history. Unless `is_last`,
 * one that found less than the one before is dropped, as the program may be ending. A count that
 * hangs is left behind. */
void pv_census_finish(struct pv_census *census, int64_t deadline, bool is_last);
