/* The labels of samples in the HTML report's data, written and read. */
#pragma once

#include "base/json_writer.h"
#include "format/html/decoder.h"

/* The member "labels", unless no sample has any. */
void pv_html_put_labels(struct pv_json_writer *json, const struct pv_profile *profile);

/* Gives the profile's ids of the page's sets, and the column that has each total's set. That is
 * empty if the page has no labels. */
PV_MUST_CHECK struct pv_error *pv_html_decode_labels(struct pv_html_decoder *decoder,
                                                     struct pv_html_ids *sets,
                                                     struct pv_cursor *column);
