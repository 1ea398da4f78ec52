#include "profile/view/captions.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "profile/view/process_name.h"

void pv_captions_init(struct pv_captions *captions, const struct pv_profile *profile,
                      const struct pv_view *view, enum pv_escape escape)
{
    *captions = (struct pv_captions){.profile = profile, .view = *view, .escape = escape};
}

void pv_captions_release(struct pv_captions *captions)
{
    PV_ARRAY_RELEASE(&captions->all);
    pv_intern_release(&captions->texts);
    pv_intern_release(&captions->names);
    PV_ARRAY_RELEASE(&captions->by_frame);
    pv_map_release(&captions->by_thread);
    pv_map_release(&captions->by_process);
}

static pv_caption_id add_caption(struct pv_captions *captions, struct pv_caption caption)
{
    PV_AUTO(pv_text) text = {0};
    pv_text_add_escaped(&text, caption.name, captions->escape);
    caption.name_size = pv_text_length(&text);
    if (*caption.place) {
        pv_text_add(&text, " (");
        pv_text_add_escaped(&text, caption.place, captions->escape);
        if (caption.line)
            pv_text_printf(&text, ":%d", caption.line);
        pv_text_add(&text, ")");
    }
    pv_caption_id id =
        pv_intern_add(&captions->texts, pv_text_string(&text), pv_text_length(&text));
    if (id == captions->all.count) {
        caption.text = pv_intern_bytes(&captions->texts, id);
        PV_PUSH(&captions->all, caption);
    }
    return id;
}

pv_caption_id pv_captions_of_name(struct pv_captions *captions, const char *name,
                                  enum pv_origin origin)
{
    uint32_t copy = pv_intern_add(&captions->names, name, strlen(name));
    struct pv_caption caption = {
        .name = pv_intern_bytes(&captions->names, copy),
        .place = "",
        .origin = origin,
    };
    return add_caption(captions, caption);
}

static pv_caption_id caption_frame(struct pv_captions *captions, pv_frame_id id)
{
    const struct pv_frame *frame = pv_profile_frame(captions->profile, id);
    struct pv_caption caption = {
        .name = pv_profile_string(captions->profile, frame->name),
        .place = pv_view_place(&captions->view, captions->profile, frame),
        .line = pv_view_line(&captions->view, frame),
        .origin = pv_origin_of(captions->profile, frame),
    };
    return add_caption(captions, caption);
}

static pv_caption_id caption_thread(struct pv_captions *captions, pv_thread_id id)
{
    const struct pv_profile_thread *thread = &captions->profile->threads.items[id];
    PV_AUTO_FREE char *number = thread->tid || !thread->runtime_id
                                    ? pv_sprintf("%d", thread->tid)
                                    : pv_sprintf("0x%" PRIX64, thread->runtime_id);
    PV_AUTO_FREE char *name = pv_sprintf("thread (%s)%s%s", number, thread->name ? ": " : "",
                                         pv_profile_string(captions->profile, thread->name));
    return pv_captions_of_name(captions, name, PV_ORIGIN_GROUP);
}

static pv_caption_id caption_process(struct pv_captions *captions, pv_process_id id)
{
    const struct pv_profile_process *process = &captions->profile->processes.items[id];
    const char *command = pv_process_name(captions->profile, process);
    /* Some files give a process only a name. */
    PV_AUTO_FREE char *name = process->pid || !*command
                                  ? pv_sprintf("process %d:\"%s\"", process->pid, command)
                                  : pv_strdup(command);
    return pv_captions_of_name(captions, name, PV_ORIGIN_GROUP);
}

static pv_caption_id remembered(struct pv_captions *captions, struct pv_map *known, uint32_t id,
                                pv_caption_id (*make)(struct pv_captions *, uint32_t))
{
    const uint64_t *found = pv_map_find(known, id);
    if (found)
        return (pv_caption_id)*found;
    pv_caption_id caption = make(captions, id);
    *pv_map_slot(known, id) = caption;
    return caption;
}

pv_caption_id pv_captions_of_frame(struct pv_captions *captions, pv_frame_id id)
{
    while (captions->by_frame.count <= id)
        PV_PUSH(&captions->by_frame, 0);
    if (!captions->by_frame.items[id])
        captions->by_frame.items[id] = 1 + caption_frame(captions, id);
    return captions->by_frame.items[id] - 1;
}

static void reverse(pv_caption_id *ids, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        pv_caption_id kept = ids[i];
        ids[i] = ids[count - 1 - i];
        ids[count - 1 - i] = kept;
    }
}

void pv_captions_trace(struct pv_captions *captions, pv_thread_id thread, pv_stack_id stack,
                       struct pv_path *path)
{
    const struct pv_profile *profile = captions->profile;
    path->captions.count = 0;
    for (; stack; stack = profile->stacks.items[stack].caller)
        PV_PUSH(&path->captions,
                pv_captions_of_frame(captions, profile->stacks.items[stack].frame));
    if (captions->view.threads)
        PV_PUSH(&path->captions,
                remembered(captions, &captions->by_thread, thread, caption_thread));
    if (captions->view.processes)
        for (pv_process_id id = profile->threads.items[thread].process; id != PV_NO_PROCESS;
             id = profile->processes.items[id].parent)
            PV_PUSH(&path->captions,
                    remembered(captions, &captions->by_process, id, caption_process));
    reverse(path->captions.items, path->captions.count);
}

void pv_captions_join(struct pv_captions *captions, pv_stack_id stack, size_t limit,
                      struct pv_text *text)
{
    const struct pv_stack *stacks = captions->profile->stacks.items;
    PV_AUTO_ARRAY PV_ARRAY(const char *) kept = {0};
    for (size_t size = strlen("..."); stack; stack = stacks[stack].caller) {
        const char *frame =
            pv_captions_get(captions, pv_captions_of_frame(captions, stacks[stack].frame))->text;
        size += strnlen(frame, limit) + 1;
        if (size > limit && kept.count)
            break;
        PV_PUSH(&kept, frame);
    }
    pv_text_add(text, stack ? "...;" : kept.count ? "" : "[no frames]");
    while (kept.count--)
        pv_text_printf(text, "%.*s%s", (int)limit, kept.items[kept.count], kept.count ? ";" : "");
}

void pv_path_release(struct pv_path *path)
{
    PV_ARRAY_RELEASE(&path->captions);
}
