#include "profile/view/wait_notes.h"

#include <string.h>

#include "profile/view/notes.h"
#include "profile/view/waker_names.h"

const char *pv_wait_notes_cause(const struct pv_waiting_line *line)
{
    static const char *const causes[PV_CATEGORY_COUNT] = {
        [PV_CATEGORY_GIL_WAIT] = "for the GIL",
        [PV_CATEGORY_LOCK] = "on a lock",
        [PV_CATEGORY_IO] = "on I/O",
        [PV_CATEGORY_SLEEP] = "asleep",
        [PV_CATEGORY_CPU_WAIT] = "for a CPU",
    };
    return line->category < PV_CATEGORY_COUNT && causes[line->category] ? causes[line->category]
                                                                        : "suspended";
}

static const char *unknown_ender(const struct pv_waits *waits, const struct pv_waiting_line *line)
{
    if (line->category == PV_CATEGORY_CPU_WAIT || line->part == PV_HOT_TASKS)
        return "";
    if (line->category == PV_CATEGORY_GIL_WAIT)
        return "holder not seen";
    if (waits->has_wakers)
        return "not seen to end";
    return line->category == PV_CATEGORY_LOCK || line->ender_count > 1 ? "owner not known" : "";
}

static void add_who(const struct pv_profile *profile, const struct pv_view *view,
                    const struct pv_ender *ender, struct pv_text *text)
{
    const struct pv_frame *frame = pv_profile_frame(profile, ender->frame);
    const char *name = pv_profile_string(profile, frame->name);
    if (frame->kind == PV_FRAME_MARKER && strcmp(name, "[exiting]") == 0)
        pv_text_add(text, "an exit");
    else if (frame->kind != PV_FRAME_MARKER || !pv_waker_names_word(name, text))
        pv_notes_line(profile, view, ender->frame, text);
    if (ender->pid > 0)
        pv_text_printf(text, " in process %d", ender->pid);
    else if (ender->pid)
        pv_text_add(text, " in other processes");
}

void pv_wait_notes_ender(const struct pv_waits *waits, const struct pv_view *view,
                         const struct pv_ender *ender, struct pv_text *text)
{
    const struct pv_waiting_line *line = &waits->lines.items[ender->line];
    switch (ender->kind) {
    case PV_ENDER_UNKNOWN:
        pv_text_add(text, unknown_ender(waits, line));
        return;
    case PV_ENDER_JOINED:
        pv_text_add(text, "ended by the exit of the thread");
        return;
    case PV_ENDER_WAKER:
        pv_text_add(text, "ended by ");
        break;
    case PV_ENDER_OWNER:
        pv_text_add(text, line->category == PV_CATEGORY_GIL_WAIT ? "held by " : "held up by ");
        break;
    }
    add_who(waits->profile, view, ender, text);
}

void pv_wait_notes_missing(const struct pv_waits *waits, struct pv_text *text)
{
    enum pv_mode mode = waits->profile->run.mode;
    bool has_sleep = false;
    PV_EACH (line, &waits->lines)
        has_sleep |= line->category != PV_CATEGORY_CPU_WAIT && line->part != PV_HOT_TASKS;
    if (mode == PV_MODE_CPU || mode == PV_MODE_GIL)
        pv_text_printf(text, "A profile in %s mode leaves out waits. Record with --mode wall.",
                       pv_mode_names[mode]);
    else if (!waits->lines.count)
        pv_text_add(text, "No sample is known to be of a wait.");
    else if (has_sleep && !waits->has_wakers)
        pv_text_add(
            text, "Who ended each wait, and how many there were, is missing: only the eBPF "
                  "engine sees that. The owner of what was waited for is shown where it is known.");
}
