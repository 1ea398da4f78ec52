/* Reads a running thread's frames while its CPU is taken, or as it moves if that is late. Native
 * frames come only with the registers of a switch event. */
#pragma once

#include "source/remote/attempt.h"

/* Before the thread is located: starts to take its CPU, if that is likely to be needed. */
void pv_preempted_read_prepare(struct pv_attempt *attempt);

/* Sets `is_held` if the CPU was taken on time. */
enum pv_loss pv_preempted_read(struct pv_attempt *attempt);
