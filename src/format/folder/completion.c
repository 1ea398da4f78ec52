#include "format/folder/completion.h"

#include <string.h>

#include "base/alloc.h"

struct completion {
    struct pv_profile *profile;
    const struct pv_profile *known;
    struct pv_intern keys;
    PV_ARRAY(const struct pv_frame *) frames; /* of `known`, by key; NULL if it is in doubt */
};

static void completion_release(struct completion *completion)
{
    pv_intern_release(&completion->keys);
    PV_ARRAY_RELEASE(&completion->frames);
}

static bool is_bare(const struct pv_profile *profile, const struct pv_frame *frame)
{
    if (frame->kind == PV_FRAME_NATIVE)
        return !frame->file && !strchr(pv_profile_string(profile, frame->module), '/');
    return frame->file && !frame->short_file;
}

/* What a .col file has of it. A `line` of 0 stands for any. */
static char *key_of(const struct pv_profile *profile, const struct pv_frame *frame, int32_t line)
{
    return pv_sprintf("%d %d %s\n%s", frame->kind, line, pv_profile_string(profile, frame->name),
                      pv_profile_string(profile, frame->file));
}

static void learn(struct completion *completion, const struct pv_frame *frame, int32_t line)
{
    PV_AUTO_FREE char *key = key_of(completion->known, frame, line);
    uint32_t id = pv_intern_add(&completion->keys, key, strlen(key));
    if (id == completion->frames.count)
        PV_PUSH(&completion->frames, frame);
    const struct pv_frame **first = &completion->frames.items[id];
    if (*first && ((*first)->first_line != frame->first_line || (*first)->module != frame->module))
        *first = NULL;
}

static const struct pv_frame *find(const struct completion *completion,
                                   const struct pv_frame *frame, int32_t line)
{
    PV_AUTO_FREE char *key = key_of(completion->profile, frame, line);
    uint32_t id;
    return pv_intern_find(&completion->keys, key, strlen(key), &id) && completion->frames.items
               ? completion->frames.items[id]
               : NULL;
}

static pv_string_id adopt(const struct completion *completion, pv_string_id id)
{
    return pv_profile_add_string(completion->profile, pv_profile_string(completion->known, id));
}

static pv_frame_id complete(const struct completion *completion, pv_frame_id id)
{
    struct pv_frame frame = *pv_profile_frame(completion->profile, id);
    const struct pv_frame *like =
        is_bare(completion->profile, &frame)
            ? find(completion, &frame, frame.line) ?: find(completion, &frame, 0)
            : NULL;
    if (!like)
        return id;
    frame.first_line = like->first_line;
    frame.is_entry = like->is_entry;
    frame.short_file = adopt(completion, like->short_file);
    frame.module = adopt(completion, like->module);
    frame.build_id = adopt(completion, like->build_id);
    return pv_profile_add_frame(completion->profile, &frame);
}

static bool move_total(void *stacks, struct pv_total *total)
{
    total->stack = ((const pv_stack_id *)stacks)[total->stack];
    return true;
}

static void replace_frames(struct pv_profile *profile, const pv_frame_id *frames)
{
    size_t count = profile->stacks.count;
    PV_AUTO_FREE pv_stack_id *stacks = pv_alloc(count, sizeof(*stacks));
    for (size_t id = 1; id < count; id++) {
        struct pv_stack stack = profile->stacks.items[id];
        stacks[id] = pv_profile_add_stack(profile, stacks[stack.caller], frames[stack.frame]);
    }
    pv_profile_rewrite_totals(profile, move_total, stacks);
}

void pv_completion_apply(struct pv_profile *profile, const struct pv_profile *known)
{
    PV_AUTO(completion) completion = {profile, .known = known};
    for (pv_frame_id id = 0; id < pv_intern_count(&known->frames); id++) {
        const struct pv_frame *frame = pv_profile_frame(known, id);
        if (is_bare(known, frame))
            continue;
        learn(&completion, frame, frame->line);
        learn(&completion, frame, 0);
    }
    uint32_t count = pv_intern_count(&profile->frames);
    PV_AUTO_FREE pv_frame_id *frames = pv_alloc(count, sizeof(*frames));
    bool has_changed = false;
    for (pv_frame_id id = 0; id < count; id++) {
        frames[id] = complete(&completion, id);
        has_changed |= frames[id] != id;
    }
    if (has_changed)
        replace_frames(profile, frames);
}
