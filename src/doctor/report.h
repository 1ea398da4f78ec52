/* Prints findings, for people or for programs. */
#pragma once

#include <stdio.h>

#include "doctor/findings.h"

void pv_report_write_text(FILE *out, const struct pv_findings *findings);
void pv_report_write_json(FILE *out, const struct pv_findings *findings);
