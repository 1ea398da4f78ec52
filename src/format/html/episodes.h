/* Writes the HTML report's data on requests, slow calls and stalls: the episodes, from which
 * decode_episodes.c reads them back, and the rows that the page shows. */
#pragma once

#include "base/json_writer.h"
#include "format/html/tables.h"
#include "profile/view/view.h"

/* The member "episodes". */
void pv_html_put_episodes(struct pv_json_writer *json, const struct pv_html_tables *tables,
                          const struct pv_profile *profile, const struct pv_view *view);
