#include "profile/analysis/blame.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "profile/view/origin.h"

/* Such as <string>. What was typed at a prompt is the user's, though it has no file either. */
static bool is_generated(const char *file)
{
    return *file == '<' && strcmp(file, "<stdin>") != 0 &&
           !pv_after_prefix(file, "<python-input-") && !pv_after_prefix(file, "<ipython-input-");
}

/* The script that an installer writes for a command, such as bin/gunicorn, or that Django
 * or Rails writes for a project. It is at the root of every stack, and would be charged with them
 * all. */
static bool is_launcher(const char *name, const char *file)
{
    bool is_top_level = strcmp(name, "<module>") == 0 || strcmp(name, "<main>") == 0 ||
                        strcmp(name, "<top (required)>") == 0;
    if (strcmp(pv_base_name(file), "manage.py") == 0)
        return is_top_level || strcmp(name, "main") == 0;
    return is_top_level && !strchr(pv_base_name(file), '.') && fnmatch("*/bin/*", file, 0) == 0;
}

enum pv_blame_rank pv_blame_rank_of(const struct pv_profile *profile, const struct pv_frame *frame)
{
    const char *file = pv_profile_string(profile, frame->file);
    switch (pv_origin_of(profile, frame)) {
    case PV_ORIGIN_PROGRAM:
        return is_generated(file) || is_launcher(pv_profile_string(profile, frame->name), file)
                   ? PV_BLAME_STANDARD
                   : PV_BLAME_MY_CODE;
    case PV_ORIGIN_PACKAGE:
        return is_generated(file) ? PV_BLAME_STANDARD : PV_BLAME_PACKAGE;
    case PV_ORIGIN_STANDARD_LIBRARY:
        return PV_BLAME_STANDARD;
    case PV_ORIGIN_NATIVE:
    case PV_ORIGIN_KERNEL:
        return frame->file && frame->line > 0 ? PV_BLAME_NATIVE_LINE : PV_BLAME_NATIVE;
    default:
        return PV_BLAME_MARKER;
    }
}

static uint32_t line_of(struct pv_blame *blame, const struct pv_frame *frame)
{
    bool has_line = frame->file && frame->line > 0;
    const uint32_t key[] = {frame->file, has_line ? (uint32_t)frame->line : 0,
                            has_line ? 0 : frame->name, has_line ? 0 : frame->module};
    return pv_intern_add(&blame->lines, key, sizeof(key));
}

void pv_blame_update(struct pv_blame *blame)
{
    const struct pv_profile *profile = blame->profile;
    for (pv_frame_id id = blame->frames.count; id < pv_intern_count(&profile->frames); id++) {
        const struct pv_frame *frame = pv_profile_frame(profile, id);
        PV_PUSH(&blame->frames,
                (struct pv_blame_frame){line_of(blame, frame), pv_blame_rank_of(profile, frame)});
    }
    const struct pv_blame_frame *frames = blame->frames.items;
    pv_frame_id *charged = PV_RESERVE(&blame->charged, profile->stacks.count);
    for (size_t id = blame->charged.count; id < profile->stacks.count; id++) {
        struct pv_stack top = profile->stacks.items[id];
        charged[id] = top.frame;
        if (!top.caller)
            continue;
        struct pv_blame_frame outer = frames[charged[top.caller]], inner = frames[top.frame];
        if (outer.rank > inner.rank || outer.line == inner.line)
            charged[id] = charged[top.caller];
    }
    blame->charged.count = profile->stacks.count;
}

void pv_blame_release(struct pv_blame *blame)
{
    PV_ARRAY_RELEASE(&blame->frames);
    PV_ARRAY_RELEASE(&blame->charged);
    pv_intern_release(&blame->lines);
}
