/* The intervals whose files lie in the output directory, and their deletion.
 *
 * An interval's files are named by its time, in seconds since the epoch. They count as pitviper's
 * only if its .col file says so: gProfiler gives its own files the same names. */
#pragma once

#include "agent/options.h"
#include "base/array.h"

#define PV_RETENTION_EXTENSION ".col"

struct pv_retained {
    int64_t time;
    uint64_t bytes;
};

/* All zeros is empty. */
struct pv_retention {
    int directory;
    PV_ARRAY(struct pv_retained) intervals; /* oldest first */
};

/* Replaces the contents with what earlier runs have left. `directory` stays the caller's. */
void pv_retention_read(struct pv_retention *retention, int directory);
void pv_retention_release(struct pv_retention *retention);

/* A file's name, to free. */
char *pv_retention_name(int64_t time, const char *extension);

/* The first time from `time` on that no file is named by. */
int64_t pv_retention_free_time(const struct pv_retention *retention, int64_t time);

/* Whether the directory has a .col file of pitviper's for that time. */
bool pv_retention_holds(const struct pv_retention *retention, int64_t time);

/* For an interval whose files have been written. */
void pv_retention_add(struct pv_retention *retention, int64_t time);

/* These delete files. Trimming spares the newest interval, however old or large. */
void pv_retention_drop_newest(struct pv_retention *retention);
void pv_retention_trim(struct pv_retention *retention, const struct pv_keep *keep, int64_t now);
