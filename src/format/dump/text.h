/* The parts of a dump's text, for the files of this folder. */
#pragma once

#include <stdio.h>

#include "profile/model/profile.h"
#include "profile/view/view.h"

/* Styles: parameters of the terminal's "select graphic rendition" sequence. */
#define PV_PLAIN NULL
#define PV_BOLD "1"
#define PV_FAINT "2"
#define PV_GREEN "32"
#define PV_CYAN "36"
#define PV_BOLD_YELLOW "1;33"

struct pv_dump_text {
    FILE *out;
    const struct pv_profile *profile;
    const struct pv_view *view;
    bool colour;
    int margin; /* before the lines of a task's stack */
};

/* Writes `prefix` as it is, then untrusted text in a style. */
void pv_dump_put(const struct pv_dump_text *writer, const char *prefix, const char *style,
                 const char *text);

/* In a merge, what follows a pid, such as " (rank 2) on node1". */
void pv_dump_put_whereabouts(const struct pv_dump_text *writer, pv_process_id id);

/* The line "TITLE PID: COMMAND". `title` ends with its space. */
void pv_dump_put_command(const struct pv_dump_text *writer, const char *title, pv_process_id id);

/* " (FILE:LINE)", as far as that is known. */
void pv_dump_put_place(const struct pv_dump_text *writer, const struct pv_frame *frame);

/* Its heading, stack and tasks. */
void pv_dump_put_thread(const struct pv_dump_text *writer, const struct pv_timeline_row *sample);

/* In groups.c: all that --group prints. */
void pv_dump_put_groups(const struct pv_dump_text *writer);
