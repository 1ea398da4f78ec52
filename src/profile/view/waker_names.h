/* The markers that stand for a waker that is no sampled thread, and their wording.
 *
 * A marker is one of these in square brackets, perhaps with a name: "[process: curl]". Files hold
 * them, so they never change. */
#pragma once

#include <stdbool.h>

#include "base/text.h"

#define PV_WAKER_NAME_PROCESS "process"
#define PV_WAKER_NAME_TIMER "timer"
#define PV_WAKER_NAME_NETWORK "network"
#define PV_WAKER_NAME_DISK "disk"
#define PV_WAKER_NAME_KERNEL "kernel"
#define PV_WAKER_NAME_EXIT "exit"

/* Appends "a timer", "another process (curl)" or the like. False for any other marker. */
bool pv_waker_names_word(const char *marker, struct pv_text *text);
