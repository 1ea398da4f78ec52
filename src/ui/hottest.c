#include "ui/hottest.h"

#include <string.h>

#include "profile/view/notes.h"
#include "ui/report/listing.h"

enum {
    WIDEST_CAPTIONS = 44, /* bytes; the source is aligned after those that are no longer */
    LONGEST_SOURCE = 60,  /* bytes */
};

static void add_caption(const struct pv_profile *profile, const struct pv_view *view,
                        pv_frame_id frame, struct pv_text *text)
{
    PV_AUTO(pv_text) plain = {0};
    pv_notes_line(profile, view, frame, &plain);
    pv_text_add_escaped(text, pv_text_string(&plain), PV_ESCAPE_TERMINAL);
}

static void add_source(const struct pv_profile *profile, const struct pv_frame *frame,
                       struct pv_text *text)
{
    PV_AUTO(pv_listing) listing = {0};
    PV_AUTO(pv_text) line = {0};
    pv_listing_load_recorded(&listing, profile, frame->file);
    pv_listing_line(&listing, frame->line, &line);
    size_t indent = strspn(pv_text_string(&line), " "), end = indent + LONGEST_SOURCE;
    if (pv_text_length(&line) > end + strlen("...")) {
        while (end > indent && (pv_text_string(&line)[end] & 0xc0) == 0x80)
            end--;
        pv_text_cut(&line, end);
        pv_text_add(&line, "...");
    }
    pv_text_add_escaped(text, pv_text_string(&line) + indent, PV_ESCAPE_TERMINAL);
}

static size_t width_of_captions(const struct pv_profile *profile, const struct pv_view *view,
                                const struct pv_hot_line *lines, size_t count)
{
    size_t width = 0;
    for (size_t i = 0; i < count; i++) {
        PV_AUTO(pv_text) caption = {0};
        add_caption(profile, view, lines[i].frame, &caption);
        if (pv_text_length(&caption) <= WIDEST_CAPTIONS)
            width = PV_MAX(width, pv_text_length(&caption));
    }
    return width;
}

static bool print_list(FILE *out, const struct pv_hot_lines *hot, const struct pv_view *view,
                       const char *heading, enum pv_hot_part part, size_t rows)
{
    const struct pv_profile *profile = hot->blame.profile;
    const struct pv_hot_list *list = &hot->parts[part];
    const struct pv_hot_line *lines = list->ranked.items;
    size_t count = pv_hot_lines_count_shown(hot, part, view, rows);
    if (!count)
        return false;
    fprintf(out, "%s:\n", heading);
    int width = (int)width_of_captions(profile, view, lines, count);
    for (size_t i = 0; i < count; i++) {
        PV_AUTO(pv_text) caption = {0}, source = {0};
        add_caption(profile, view, lines[i].frame, &caption);
        add_source(profile, pv_profile_frame(profile, lines[i].frame), &source);
        bool has_source = pv_text_length(&source);
        fprintf(out, "  %5.1f%%  %-*s%s%s\n", 100 * (double)lines[i].amount / (double)list->whole,
                has_source ? width : 0, pv_text_string(&caption), has_source ? "  " : "",
                pv_text_string(&source));
    }
    return true;
}

void pv_hottest_print(FILE *out, const struct pv_hot_lines *hot, const struct pv_view *view,
                      size_t rows)
{
    if (print_list(out, hot, view, "Hottest lines", PV_HOT_THREADS, rows)) {
        PV_AUTO(pv_text) note = {0}, shown = {0};
        pv_notes_my_code(hot, &note);
        pv_text_add_escaped(&shown, pv_text_string(&note), PV_ESCAPE_TERMINAL);
        fprintf(out, "%s%s\n", pv_text_string(&shown), pv_text_length(&shown) ? "\n" : "");
    }
    if (print_list(out, hot, view, "Lines at which tasks waited", PV_HOT_TASKS, rows))
        fputs("\n", out);
}
