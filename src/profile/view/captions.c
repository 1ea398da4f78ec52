#include "profile/view/captions.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"

void pv_labels_init(struct pv_labels *labels, const struct pv_profile *profile,
                    const struct pv_view *view, enum pv_escape escape)
{
    *labels = (struct pv_labels){.profile = profile, .view = *view, .escape = escape};
}

void pv_labels_release(struct pv_labels *labels)
{
    PV_ARRAY_RELEASE(&labels->all);
    pv_intern_release(&labels->texts);
    pv_intern_release(&labels->names);
    pv_map_release(&labels->by_frame);
    pv_map_release(&labels->by_thread);
    pv_map_release(&labels->by_process);
}

static pv_label_id add_label(struct pv_labels *labels, struct pv_label label)
{
    PV_AUTO(pv_text) text = {0};
    pv_text_add_escaped(&text, label.name, labels->escape);
    label.name_size = pv_text_length(&text);
    if (*label.place) {
        pv_text_add(&text, " (");
        pv_text_add_escaped(&text, label.place, labels->escape);
        if (label.line)
            pv_text_printf(&text, ":%d", label.line);
        pv_text_add(&text, ")");
    }
    pv_label_id id = pv_intern_add(&labels->texts, pv_text_string(&text), pv_text_length(&text));
    if (id == labels->all.count) {
        label.text = pv_intern_bytes(&labels->texts, id);
        PV_PUSH(&labels->all, label);
    }
    return id;
}

pv_label_id pv_labels_of_name(struct pv_labels *labels, const char *name, enum pv_origin origin)
{
    uint32_t copy = pv_intern_add(&labels->names, name, strlen(name));
    struct pv_label label = {
        .name = pv_intern_bytes(&labels->names, copy),
        .place = "",
        .origin = origin,
    };
    return add_label(labels, label);
}

static pv_label_id label_frame(struct pv_labels *labels, pv_frame_id id)
{
    const struct pv_frame *frame = pv_profile_frame(labels->profile, id);
    struct pv_label label = {
        .name = pv_profile_string(labels->profile, frame->name),
        .place = pv_view_place(&labels->view, labels->profile, frame),
        .line = pv_view_line(&labels->view, frame),
        .origin = pv_origin_of(labels->profile, frame),
    };
    return add_label(labels, label);
}

static pv_label_id label_thread(struct pv_labels *labels, pv_thread_id id)
{
    const struct pv_profile_thread *thread = &labels->profile->threads.items[id];
    PV_AUTO_FREE char *number = thread->tid || !thread->runtime_id
                                    ? pv_sprintf("%d", thread->tid)
                                    : pv_sprintf("0x%" PRIX64, thread->runtime_id);
    PV_AUTO_FREE char *name = pv_sprintf("thread (%s)%s%s", number, thread->name ? ": " : "",
                                         pv_profile_string(labels->profile, thread->name));
    return pv_labels_of_name(labels, name, PV_ORIGIN_GROUP);
}

static pv_label_id label_process(struct pv_labels *labels, pv_process_id id)
{
    const struct pv_profile_process *process = &labels->profile->processes.items[id];
    const char *command = pv_profile_string(labels->profile, process->command);
    /* Some files give a process only a name. */
    PV_AUTO_FREE char *name = process->pid || !*command
                                  ? pv_sprintf("process %d:\"%s\"", process->pid, command)
                                  : pv_strdup(command);
    return pv_labels_of_name(labels, name, PV_ORIGIN_GROUP);
}

static pv_label_id remembered(struct pv_labels *labels, struct pv_map *known, uint32_t id,
                              pv_label_id (*make)(struct pv_labels *, uint32_t))
{
    const uint64_t *found = pv_map_find(known, id);
    if (found)
        return (pv_label_id)*found;
    pv_label_id label = make(labels, id);
    *pv_map_slot(known, id) = label;
    return label;
}

pv_label_id pv_labels_of_frame(struct pv_labels *labels, pv_frame_id id)
{
    return remembered(labels, &labels->by_frame, id, label_frame);
}

static void reverse(pv_label_id *ids, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        pv_label_id kept = ids[i];
        ids[i] = ids[count - 1 - i];
        ids[count - 1 - i] = kept;
    }
}

void pv_labels_trace(struct pv_labels *labels, pv_thread_id thread, pv_stack_id stack,
                     struct pv_path *path)
{
    const struct pv_profile *profile = labels->profile;
    path->labels.count = 0;
    for (; stack; stack = profile->stacks.items[stack].caller)
        PV_PUSH(&path->labels, pv_labels_of_frame(labels, profile->stacks.items[stack].frame));
    if (labels->view.threads)
        PV_PUSH(&path->labels, remembered(labels, &labels->by_thread, thread, label_thread));
    if (labels->view.processes)
        for (pv_process_id id = profile->threads.items[thread].process; id != PV_NO_PROCESS;
             id = profile->processes.items[id].parent)
            PV_PUSH(&path->labels, remembered(labels, &labels->by_process, id, label_process));
    reverse(path->labels.items, path->labels.count);
}

void pv_path_release(struct pv_path *path)
{
    PV_ARRAY_RELEASE(&path->labels);
}
