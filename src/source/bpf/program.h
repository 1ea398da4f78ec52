/* Loads the BPF program, and reaches its maps.
 *
 * Nothing is pinned, so all is unloaded with the last descriptor, however pitviper ends. */
#pragma once

#include <stdbool.h>

#include "base/cursor.h"
#include "base/error.h"
#include "source/bpf/records.h"

struct pv_bpf_program;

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

/* If the settings follow children: has each exec among them wake user space, where the kernel
 * allows that. */
void pv_bpf_program_watch_execs(struct pv_bpf_program *program);

int pv_bpf_program_fd(const struct pv_bpf_program *program);

/* It is readable while records wait, but wakes a sleeper only when the program asks for that. */
int pv_bpf_program_ring_fd(const struct pv_bpf_program *program);

/* Passes the records that wait to the receiver. It stops early if they come as fast as they go. */
void pv_bpf_program_drain(struct pv_bpf_program *program);

/* These take a PV_BPF_PROCESS_KEY. False if there is no room for another. */
bool pv_bpf_program_set_process(struct pv_bpf_program *program, uint32_t key,
                                const struct pv_bpf_process *process);
void pv_bpf_program_remove_process(struct pv_bpf_program *program, uint32_t key);

/* Those since the last call. */
struct pv_bpf_drops pv_bpf_program_take_drops(struct pv_bpf_program *program);
