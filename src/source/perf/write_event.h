/* Tells whether a thread has written to a word, by a hardware watchpoint. The thread gets no
 * signal, and the watchpoint turns itself off at the first write. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "target/address.h"

/* For four bytes. Gives a descriptor, or -1 without perf events or a free debug register. */
int pv_write_event_open(pid_t tid, pv_address word);

/* Also true if that cannot be told. */
bool pv_write_event_has_fired(int fd);

/* Tries one on pitviper itself, as a virtual machine may accept a watchpoint and then ignore it. */
bool pv_write_events_work(void);
