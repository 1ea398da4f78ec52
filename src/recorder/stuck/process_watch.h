/* Decides whether one process is stuck: by how long its main thread has stayed in a call, and what
 * it waits for there. */
#pragma once

#include "recorder/stuck/purpose.h"
#include "recorder/stuck/stay.h"

/* The main thread, or one that the one before it has joined. */
struct pv_followed_thread {
    pid_t tid;
    struct pv_stay stay;
    bool is_examined; /* in this stay, which gave the rest */
    enum pv_purpose purpose;
    int64_t progress_at; /* of a library, or of the other threads if it waits for no known one */
    uint64_t faults;
};

struct pv_process_watch {
    struct pv_target *target; /* its own */
    bool is_root;             /* its parent is not watched */
    unsigned image;
    PV_ARRAY(struct pv_followed_thread) threads;
    bool is_rank_read, is_rank;
    bool has_had_interpreter;
};

/* Returns whether it is stuck. Brings `*due` forward to when that may next be so. */
bool pv_process_watch_poll(struct pv_process_watch *watch, struct pv_stay_context *context,
                           int64_t *due);

/* For one that is stuck: appends a sentence that says where. It is not escaped. */
void pv_process_watch_describe(struct pv_process_watch *watch, struct pv_stay_context *context,
                               struct pv_text *text);

/* Has the time so far count for nothing. */
void pv_process_watch_restart(struct pv_process_watch *watch);

void pv_process_watch_release(struct pv_process_watch *watch);
