/* All that --memory knows of one program in one process, and the report of it.
 *
 * Its growth is that from the first reading to the last. Once the program has ended, the last says
 * nothing, and so it is the growth up to the peak, as it was estimated then. */
#pragma once

#include "source/memory/census.h"
#include "source/memory/estimate.h"
#include "source/memory/oom.h"
#include "source/memory/watches.h"

struct pv_resident_reading {
    int64_t time;
    uint64_t bytes, of_files;
};

/* Only `target` and `image` need be set. */
struct pv_account {
    struct pv_target *target;
    unsigned image;
    struct pv_resident_reading first, last, highest;
    int64_t rose_at;
    bool has_ended, is_concluded, is_closed;
    struct pv_resident_reading reported; /* the highest, at the latest report; and its time */
    struct pv_type_history types;
    struct pv_oom oom;
    enum pv_oom_verdict verdict;
    char *limitation; /* as in struct pv_memory_report */

    /* With eBPF. */
    bool has_tried_ledger, has_tried_watches;
    struct pv_ledger ledger;
    struct pv_watches watches;
    struct pv_estimate peak;
    uint64_t peak_bytes; /* resident, at that estimate */
    int64_t next_estimate;
};

/* Each does nothing after its first call. A failure becomes the limitation. */
void pv_account_open_ledger(struct pv_account *account);
void pv_account_open_watches(struct pv_account *account, int program_fd);

/* For growth that is to get no lines at all. */
void pv_account_do_without(struct pv_account *account, const char *reason);

/* Takes a reading, after all events from before `known_until`. False if there is none to take.
 * `text` is scratch space. */
bool pv_account_update(struct pv_account *account, int64_t known_until, struct pv_text *text);

/* Its process has ended, or is about to. */
void pv_account_note_end(struct pv_account *account);

/* Makes the last estimate, and stops following the process. */
void pv_account_conclude(struct pv_account *account);

/* Whether it has grown enough since the latest report for another. */
bool pv_account_has_news(const struct pv_account *account);

/* Delivers a report of the run so far; or, having concluded, the last report. */
void pv_account_report(struct pv_account *account, const struct pv_capture_sink *sink);

/* Concludes and reports, unless it has been closed already. */
void pv_account_close(struct pv_account *account, const struct pv_capture_sink *sink);

void pv_account_release(struct pv_account *account);
