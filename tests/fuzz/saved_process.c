#include "saved_process.h"

#include "base/alloc.h"
#include "format/dump/dump.h"
#include "output.h"

static void add_range(struct pv_core *core, const struct pv_mapping *mapping)
{
    uint32_t id = pv_intern_add(&core->file.paths, mapping->path, strlen(mapping->path));
    PV_PUSH(&core->file.ranges,
            (struct pv_core_range){mapping->start, mapping->end, mapping->offset, id});
    if (id == core->images.list.count)
        PV_PUSH(&core->images.list, (struct pv_core_image){.path = pv_strdup(mapping->path)});
}

struct pv_core *fuzz_core_new(pid_t pid, const struct pv_mappings *mappings)
{
    struct pv_core *core = PV_NEW(struct pv_core);
    core->file.fd = core->root = -1;
    core->file.pid = pid;
    PV_EACH (mapping, &mappings->list) {
        uint32_t flags =
            mapping->readable * PF_R | mapping->writable * PF_W | mapping->executable * PF_X;
        PV_PUSH(&core->file.segments,
                (struct pv_core_segment){mapping->start, mapping->end, .flags = flags});
        if (mapping->inode)
            add_range(core, mapping);
    }
    return core;
}

struct pv_sampler_options fuzz_dump_options(void)
{
    return (struct pv_sampler_options){
        .engine = "remote",
        .mode = PV_MODE_WALL,
        .is_of_core = true,
        .nonblocking = true,
        .native = true,
        .locals = 2,
        .no_attribution = true,
        .resolver = {.tasks = PV_TASKS_LISTED,
                     .marks_collections = true,
                     .notes_blocked_calls = true},
    };
}

void fuzz_write_dump(const struct pv_profile *profile)
{
    fuzz_write_dump_in_view(profile, &(struct pv_view){.tasks = true, .folds_threads = true});
}

void fuzz_write_dump_in_view(const struct pv_profile *profile, const struct pv_view *view)
{
    PV_AUTO(fuzz_output) text, json;
    pv_dump_write_text(fuzz_output_open(&text), profile, view, false);
    fuzz_check_plain(&text);
    pv_dump_write_json(fuzz_output_open(&json), profile, view);
    fuzz_check_json(&json);
}
