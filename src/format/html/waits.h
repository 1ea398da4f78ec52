/* Writes the HTML report's data on waits: the totals' links, and the waiting lines. */
#pragma once

#include "base/json_writer.h"
#include "format/html/tables.h"
#include "profile/analysis/hot_lines.h"

/* The member "waits", unless the profile has neither. */
void pv_html_put_waits(struct pv_json_writer *json, const struct pv_html_tables *tables,
                       const struct pv_hot_lines *hot, const struct pv_view *view);
