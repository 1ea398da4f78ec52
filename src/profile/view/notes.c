#include "profile/view/notes.h"

#include <inttypes.h>

#include "profile/view/origin.h"

void pv_notes_line(const struct pv_profile *profile, const struct pv_view *view, pv_frame_id id,
                   struct pv_text *text)
{
    const struct pv_frame *frame = pv_profile_frame(profile, id);
    const char *place = pv_view_place(view, profile, frame);
    pv_text_add(text, pv_profile_string(profile, frame->name));
    if (frame->file && frame->line > 0)
        pv_text_printf(text, " (%s:%d)", place, frame->line);
    else if (*place)
        pv_text_printf(text, " (%s)", place);
}

void pv_notes_idle(const struct pv_hot_lines *hot, const struct pv_view *view, struct pv_text *text)
{
    const struct pv_hot_list *idle = &hot->parts[PV_HOT_IDLE];
    if (!idle->whole)
        return;
    pv_text_printf(text, "Left out as idle: %" PRIu64 " sample%s of threads waiting for work",
                   hot->idle.samples, hot->idle.samples == 1 ? "" : "s");
    if (idle->ranked.count && idle->ranked.items->amount > idle->whole / 2 &&
        view->lines != PV_LINES_NONE) {
        pv_text_add(text, ", most in ");
        pv_notes_line(hot->blame.profile, view, idle->ranked.items->frame, text);
    }
    pv_text_add(text, ".");
}

void pv_notes_my_code(const struct pv_hot_lines *hot, struct pv_text *text)
{
    const struct pv_profile *profile = hot->blame.profile;
    if (profile->run.my_code && !pv_origin_finds_my_code(profile))
        pv_text_printf(text, "No sample is in an installed package that --my-code %s names.",
                       pv_profile_string(profile, profile->run.my_code));
    else if (!profile->run.my_code && pv_hot_lines_lack_my_code(hot))
        pv_text_add(text, "These lines are all in libraries. If a package is yours, name it with "
                          "--my-code.");
}

void pv_notes_joined(const struct pv_profile *profile, struct pv_text *text)
{
    if (profile->joined_samples)
        pv_text_printf(text,
                       "Native callers are inferred from other samples for %" PRIu64
                       " that lacked them.",
                       profile->joined_samples);
}

void pv_notes_quota(const struct pv_run *run, struct pv_text *text)
{
    const struct pv_quota_use *quota = &run->quota;
    if (quota->throttled_periods)
        pv_text_printf(text,
                       "A cgroup's quota of %g CPU%s throttled the program in %" PRIu64
                       " of %" PRIu64 " periods.%s",
                       (double)quota->millicpus / 1000, quota->millicpus == 1000 ? "" : "s",
                       quota->throttled_periods, PV_MAX(quota->periods, quota->throttled_periods),
                       run->mode == PV_MODE_WALL ? "" : " --mode wall shows that time.");
}
