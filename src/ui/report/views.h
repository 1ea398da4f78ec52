/* The views of a report. Each needs a profile whose shown value is not 0. */
#pragma once

#include "ui/report/table.h"

void pv_report_flat(struct pv_report_table *table);
void pv_report_callers(struct pv_report_table *table);
void pv_report_tree(struct pv_report_table *table);
void pv_report_lines(struct pv_report_table *table);
