/* Lists the agent's intervals among folders and files by their names, and opens no file. */
#pragma once

#include "base/error.h"
#include "format/folder/names.h"
#include "profile/model/coverage.h"

/* The formats that are read. */
#define PV_LISTED_FORMATS (PV_INTERVAL_COL + 1)

/* For the time of a file that is not named as the agent's are. */
#define PV_UNNAMED INT64_MAX

struct pv_listed {
    int64_t time;                   /* of its name */
    size_t folder;                  /* counts from 0 */
    char *paths[PV_LISTED_FORMATS]; /* NULL where there is no file, or it has proved unreadable */

    /* These are set by pv_interval_files_describe(). */
    bool is_tried, is_described;
    struct pv_interval interval;
    uint64_t samples;
    uint32_t rate;
};

/* All zeros is empty. */
struct pv_folder_listing {
    PV_ARRAY(struct pv_listed) all; /* by time */
    size_t folder_count;
};

/* `paths` ends with NULL. Fails if one leads nowhere, or to a folder without any interval. */
PV_MUST_CHECK struct pv_error *pv_folder_listing_init(struct pv_folder_listing *listing,
                                                      char *const *paths);
void pv_folder_listing_release(struct pv_folder_listing *listing);

bool pv_is_folder(const char *path);

/* Whether it is named as an interval's file that is read, or is a link to one. */
bool pv_is_interval_file(const char *path);
