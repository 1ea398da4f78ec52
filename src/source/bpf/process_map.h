/* Keeps the BPF program's map of processes in step with the targets.
 *
 * Each entry has a generation, which changes at an exec and when a runtime shuts down. Records
 * carry it, so one that was made by outdated knowledge is never read by newer. */
#pragma once

#include "source/bpf/program.h"
#include "source/bpf/wait_records.h"
#include "source/target.h"

struct pv_bpf_target {
    struct pv_target *target;
    struct pv_bpf_process told;             /* to the program: its first entry, */
    uint64_t told_probes;                   /* and a hash of the others */
    uint64_t told_labels[PV_RUNTIME_LIMIT]; /* stands for each runtime's plan for them, or is 0 */
    int64_t told_at;                        /* INT64_MAX while its map has no room for that */
    struct pv_bpf_policy policy;
    bool is_young;              /* as in struct pv_bpf_process */
    unsigned image, lost_count; /* the target's, as of that generation */
    uint8_t lost_runtimes;      /* as in struct pv_bpf_sample */
    bool has_outlived_runtime;  /* in this image */
    bool was_unwound;           /* its last sample */
    bool has_samples;
    int64_t unconfirmed_at; /* when a sample last came too late for a hook to name its code; or 0 */
    int64_t exiting_since;  /* or 0 */
    int64_t expired_at;     /* its libraries have been checked since */
    PV_ARRAY(struct pv_bpf_new_child) parents; /* of children that have yet to be found */
    PV_ARRAY(pid_t) awake;                     /* see source/bpf/ongoing.h */
    uint64_t listed_as;  /* stands for what was known of it when its threads were listed there */
    size_t pruned_count; /* of its threads, when ended ones were last dropped */
};

/* Only `program` need be set. */
struct pv_process_map {
    struct pv_bpf_program *program;
    struct pv_map by_pid;
    uint32_t generation;
    struct pv_bpf_watch watch; /* as the program has it */
    bool has_overflowed;
};

/* The target's entry, which is made on first use. */
struct pv_bpf_target *pv_process_map_get(struct pv_process_map *process_map,
                                         struct pv_target *target);

/* The entry that a record is for. NULL if its process, image or runtime has gone since. */
struct pv_bpf_target *pv_process_map_find(const struct pv_process_map *process_map,
                                          const struct pv_probe_head *head);

/* Tells the program what has changed, or what it had no room for last time. */
void pv_process_map_renew(struct pv_process_map *process_map, struct pv_bpf_target *entry);

/* Has the scheduler's programs, if they are loaded, count ticks from `origin` on. */
void pv_process_map_watch(struct pv_process_map *process_map, int64_t origin);

/* False if the target had no entry. */
bool pv_process_map_remove(struct pv_process_map *process_map, const struct pv_target *target);

/* Now and then, drops the threads that have ended. */
void pv_bpf_target_prune_threads(struct pv_bpf_target *entry);

void pv_process_map_release(struct pv_process_map *process_map);
