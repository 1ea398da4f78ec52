#include "source/resident.h"

#include "base/alloc.h"

struct resident {
    struct pv_source source;
    struct pv_source_options options;
    struct pv_text text;
};

/* Not at each visit, as eBPF's first delivers the samples of all targets. */
static void begin(struct pv_source *source, const struct pv_step *step)
{
    struct resident *self = (struct resident *)source;
    size_t position = 0;
    for (const struct pv_map_entry *entry;
         step->is_tick && (entry = pv_map_next(self->options.targets, &position));) {
        struct pv_target *target = (struct pv_target *)(uintptr_t)entry->value;
        struct pv_capture capture = {PV_CAPTURE_RESIDENT, target, .time = step->time};
        if (pv_target_has_frames(target) &&
            pv_process_read_resident(target->process, &self->text, &capture.resident))
            self->options.sink.deliver(self->options.sink.context, &capture);
    }
}

static void free_source(struct pv_source *source)
{
    pv_text_release(&((struct resident *)source)->text);
    free(source);
}

struct pv_source *pv_resident_source_new(const struct pv_source_options *options)
{
    static const struct pv_source_kind kind = {.begin = begin, .free = free_source};
    struct resident *self = PV_NEW(struct resident);
    *self = (struct resident){pv_source_of_kind(&kind), .options = *options};
    return &self->source;
}
