/* The writer of each format. Other layers reach them through the table in format.h. */
#pragma once

#include "format/format.h"

void pv_raw_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view);
void pv_flamegraph_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view);
void pv_html_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view);
void pv_speedscope_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view);
void pv_chrometrace_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view);
void pv_pprof_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view);
void pv_stacks_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view);
void pv_recording_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view);
