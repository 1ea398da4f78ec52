/* Loads the BPF program, and reaches its maps.
 *
 * Nothing is pinned, so all is unloaded with the last descriptor, however pitviper ends. */
#pragma once

#include <stdbool.h>

#include "base/cursor.h"
#include "base/error.h"
#include "source/bpf/records.h"

struct pv_bpf_program;

/* Its entry points. Each is loaded only if the settings need it: see the table in program.c. */
enum pv_bpf_entry {
    PV_BPF_ON_TIMER,
    PV_BPF_ON_EXEC,
    PV_BPF_ON_FAULT,
    PV_BPF_ON_SYSCALL,
    PV_BPF_ON_WATCHPOINT,
    /* Those that watch the scheduler, in the order in which they are to be attached. */
    PV_BPF_ON_TIMER_EXIT,
    PV_BPF_ON_TIMER_ENTRY,
    PV_BPF_ON_SOFTIRQ_EXIT,
    PV_BPF_ON_SOFTIRQ_ENTRY,
    PV_BPF_ON_INTERRUPT,
    PV_BPF_ON_WAKING,
    PV_BPF_ON_SWITCH,
    PV_BPF_ENTRY_COUNT,
};

/* The maps that user space uses. */
enum pv_bpf_map {
    /* It is readable while records wait, but wakes a sleeper only when the program asks for that.
     */
    PV_BPF_MAP_RING,
    PV_BPF_MAP_PROCESSES,
    PV_BPF_MAP_DROPS,
    PV_BPF_MAP_WATCH,
    PV_BPF_MAP_THREADS,
    PV_BPF_MAP_INTERRUPTERS,
    PV_BPF_MAP_LABEL_PLANS,
    PV_BPF_MAP_COUNT,
};

/* Is given each record, which starts with a head. */
typedef void pv_bpf_callback(void *context, struct pv_cursor record);

/* Fills in the settings that only it knows. Fails as pv_bpf_explain() says, and then logs the
 * verifier's last words as details. */
PV_MUST_CHECK struct pv_error *pv_bpf_program_load(struct pv_bpf_settings settings,
                                                   pv_bpf_callback *receiver, void *context,
                                                   struct pv_bpf_program **program);
void pv_bpf_program_free(struct pv_bpf_program *program);
PV_DEFINE_AUTO_PTR(pv_bpf_program)

/* The bytes of the ring buffer on a machine with that many CPUs. */
size_t pv_bpf_ring_size(const struct pv_bpf_settings *settings, long cpu_count);

/* Attaches an entry point to its tracepoint. False, with errno, if the kernel refuses. One that was
 * not loaded is left alone. */
bool pv_bpf_program_attach(struct pv_bpf_program *program, enum pv_bpf_entry entry);

/* For a perf event to run. Each of these is -1 if the settings do not need it. */
int pv_bpf_program_fd(const struct pv_bpf_program *program, enum pv_bpf_entry entry);
int pv_bpf_program_map_fd(const struct pv_bpf_program *program, enum pv_bpf_map map);

/* Passes the records that wait to the receiver. It stops early if they come as fast as they go. */
void pv_bpf_program_drain(struct pv_bpf_program *program);

/* These take a PV_BPF_PROCESS_KEY. False if there is no room for another. */
bool pv_bpf_program_set_process(struct pv_bpf_program *program, uint32_t key,
                                const struct pv_bpf_process *process);
void pv_bpf_program_remove_process(struct pv_bpf_program *program, uint32_t key);

/* Those since the last call. */
struct pv_bpf_drops pv_bpf_program_take_drops(struct pv_bpf_program *program);
