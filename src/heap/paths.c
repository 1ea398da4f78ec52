#include "heap/paths.h"

#include "base/alloc.h"
#include "runtime/frames.h"

struct spelling {
    struct pv_holder_paths paths;
    struct pv_text text;
    const struct pv_heap_label *step; /* the last, whose tail is still to come */
};

static const char *string_of(const struct spelling *spelling, uint32_t id)
{
    return pv_heap_labels_string(spelling->paths.groups->labels, id);
}

static void end_step(struct spelling *spelling)
{
    const struct pv_heap_label *step = spelling->step;
    struct pv_runtime *runtime = spelling->paths.runtime;
    if (!step)
        return;
    pv_text_add(&spelling->text, string_of(spelling, step->tail));
    if (!step->file || !runtime)
        return;
    pv_text_printf(&spelling->text, " (%s",
                   runtime->kind->frames->shorten(runtime, string_of(spelling, step->file)));
    if (step->line)
        pv_text_printf(&spelling->text, ":%d", step->line);
    pv_text_add(&spelling->text, ")");
}

/* The depth of a group is limited, and so that of this recursion. */
static void add_labels(struct spelling *spelling, uint32_t via, uint32_t id, uint32_t type)
{
    const struct pv_holder_groups *groups = spelling->paths.groups;
    const struct pv_holder_group *before = &groups->list.items[via];
    if (via != PV_GROUP_TOP)
        add_labels(spelling, before->via, before->label, before->type);
    const struct pv_heap_label *label = pv_heap_labels_get(groups->labels, id);
    if (before->is_opaque)
        return;
    if (label->style == PV_LABEL_STEP || label->style == PV_LABEL_INSIDE) {
        end_step(spelling);
        spelling->step = label;
        pv_text_add(&spelling->text, via == PV_GROUP_TOP ? "" : " -> ");
    }
    pv_text_add(&spelling->text,
                string_of(spelling, label->style == PV_LABEL_INSIDE ? type : label->text));
}

char *pv_holder_paths_spell(struct pv_holder_paths paths, uint32_t via, uint32_t label,
                            uint32_t type)
{
    struct spelling spelling = {.paths = paths};
    add_labels(&spelling, via, label, type);
    end_step(&spelling);
    char *path = pv_strdup(pv_text_string(&spelling.text));
    pv_text_release(&spelling.text);
    return path;
}

char *pv_holder_paths_of_group(struct pv_holder_paths paths, uint32_t id)
{
    const struct pv_holder_group *group = &paths.groups->list.items[id];
    return pv_holder_paths_spell(paths, group->via, group->label, group->type);
}
