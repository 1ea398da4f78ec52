/* Derives a run's length, achieved rate and losses from its counters, and words them, so that
 * every output states the same figures. */
#pragma once

#include "base/text.h"
#include "profile/model/profile.h"

double pv_run_seconds(const struct pv_run *run);

/* Ticks a second that took place; 0 if none did. */
double pv_run_achieved_rate(const struct pv_run *run);

/* False if the achieved rate fell short by more than chance delays explain. */
bool pv_run_kept_rate(const struct pv_run *run);

/* The samples that make a second of one thread's time; 0 if that is not known. */
double pv_run_effective_rate(const struct pv_run *run);

/* Appends the samples and, as far as they are known, the duration, mode and rate. */
void pv_run_describe(const struct pv_run *run, const char *separator, struct pv_text *text);

/* Appends "3 ticks missed, 1 ...", or nothing if nothing was lost. */
void pv_run_describe_losses(const struct pv_run *run, struct pv_text *text);

/* The part of a run that followed `earlier`, which is a copy from that moment. */
struct pv_run pv_run_since(const struct pv_run *run, const struct pv_run *earlier);
