/* Writes and reads the intervals of a report on the agent's folder. */
#pragma once

#include "base/json_writer.h"
#include "format/html/decoder.h"

/* Writes nothing for any other profile. */
void pv_html_put_coverage(struct pv_json_writer *json, const struct pv_profile *profile);

/* After the run, and before the totals. */
PV_MUST_CHECK struct pv_error *pv_html_decode_coverage(struct pv_html_decoder *decoder);
