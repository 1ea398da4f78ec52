/* Keeps the BPF program's table of processes in step with the targets. */
#pragma once

#include "source/bpf/program.h"
#include "source/target.h"

struct pv_bpf_target {
    struct pv_target *target;
    struct pv_bpf_process told; /* to the program */
    int64_t told_at;            /* INT64_MAX while its map has no room for that */
    struct pv_bpf_policy policy;
    bool is_young; /* as in struct pv_bpf_process */
    unsigned image;
    bool has_lost_runtime;     /* by the probe's word */
    bool has_outlived_runtime; /* in this image */
    bool was_unwound;          /* its last sample */
    bool has_samples;
    int64_t exiting_since;                     /* or 0 */
    int64_t expired_at;                        /* its libraries have been checked since */
    PV_ARRAY(struct pv_bpf_new_child) parents; /* of children that have yet to be found */
    size_t pruned_count; /* of its threads, when ended ones were last dropped */
};

/* Only `program` need be set. */
struct pv_process_map {
    struct pv_bpf_program *program;
    struct pv_map by_pid;
    uint32_t generation;
    bool has_overflowed;
};

/* The target's entry, which is made on first use. */
struct pv_bpf_target *pv_process_map_get(struct pv_process_map *process_map,
                                         struct pv_target *target);

/* The watch that a record is for. NULL if its process, image or runtime has gone since. */
struct pv_bpf_target *pv_process_map_find(const struct pv_process_map *process_map,
                                          const struct pv_probe_head *head);

/* Tells the program what has changed, or what it had no room for last time. Frees the watch of a
 * target that has ended. */
void pv_process_map_renew(struct pv_process_map *process_map, struct pv_bpf_target *entry);

/* Now and then, drops the threads that have ended. */
void pv_bpf_target_prune_threads(struct pv_bpf_target *entry);

void pv_process_map_release(struct pv_process_map *process_map);
