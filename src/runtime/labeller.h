/* The part of a runtime that reads labels (labels.h), from outside or in the kernel. */
#pragma once

#include "base/map.h"
#include "runtime/tasks.h"

/* All zeros is empty. */
struct pv_thread_labels {
    struct pv_found_labels found;
    struct pv_text text;
    /* If they were asked for: the task that awaits what the thread does, then the one that awaits
     * that, and so on. Only their kinds, names and frames are set. */
    struct pv_runtime_tasks awaiters;
};

static inline void pv_thread_labels_clear(struct pv_thread_labels *labels)
{
    labels->found = (struct pv_found_labels){0};
    labels->awaiters.list.count = 0;
}

static inline void pv_thread_labels_release(struct pv_thread_labels *labels)
{
    pv_text_release(&labels->text);
    pv_runtime_tasks_release(&labels->awaiters);
}

struct pv_runtime_labeller {
    /* Until this is called, the rest do nothing. Tasks then have labels too. What cannot be read is
     * logged, unless `noted` shows that it was for another process. Both must outlive the runtime.
     */
    void (*watch)(struct pv_runtime *runtime, const struct pv_wanted_labels *options,
                  struct pv_map *noted);

    /* Comes straight after the walk that gave `stack`, and wants the thread as still as that did.
     */
    void (*read)(const struct pv_runtime_stack *stack, enum pv_motion motion,
                 struct pv_thread_labels *labels);

    /* What the probe must know, or NULL. It is to be called as often as the prober's `plan`. */
    const struct pv_probe_label_plan *(*plan)(struct pv_runtime *runtime);

    /* Takes the PV_PROBE_LABELS that came with `stack`, after its head. It is empty if none did. */
    void (*interpret)(const struct pv_runtime_stack *stack, struct pv_cursor record,
                      struct pv_thread_labels *labels);
};
