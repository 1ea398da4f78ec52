#include "format/html/tables.h"

#include "base/alloc.h"

static void number(struct pv_numbering *numbering, uint32_t id)
{
    uint64_t *place = pv_map_slot(&numbering->numbers, id);
    if (*place)
        return;
    PV_PUSH(&numbering->ids, id);
    *place = numbering->ids.count;
}

static void numbering_release(struct pv_numbering *numbering)
{
    pv_map_release(&numbering->numbers);
    PV_ARRAY_RELEASE(&numbering->ids);
}

static uint32_t add_site(struct pv_html_tables *tables, const struct pv_profile *profile,
                         pv_frame_id id)
{
    const struct pv_frame *frame = pv_profile_frame(profile, id);
    struct pv_frame function = *frame;
    function.line = 0;
    function.is_entry = 0;
    function.build_id = 0;
    number(&tables->files, frame->file);
    number(&tables->libraries, frame->module);
    struct pv_html_site site = {
        .function = pv_intern_add(&tables->functions, &function, sizeof(function)),
        .line = frame->file ? frame->line : 0,
    };
    uint32_t index = pv_intern_add(&tables->sites, &site, sizeof(site));
    if (index == tables->site_frames.count)
        PV_PUSH(&tables->site_frames, id);
    return index;
}

/* For each stack, how many sampled ones and callers of those it is the start of, itself included.
 */
static uint32_t *measure_stacks(const struct pv_profile *profile)
{
    uint32_t *sizes = pv_alloc(profile->stacks.count, sizeof(*sizes));
    sizes[0] = 1;
    PV_EACH (total, &profile->totals) {
        sizes[total->stack] = 1;
        if (total->link)
            sizes[pv_profile_link(profile, total->link)->stack] = 1;
    }
    PV_EACH (episode, &profile->episodes.list)
        for (size_t i = 0; i < PV_EPISODE_PLACES; i++)
            sizes[episode->places[i].stack] = 1;
    for (size_t id = profile->stacks.count - 1; id > 0; id--) {
        uint32_t *of_caller = &sizes[profile->stacks.items[id].caller];
        if (sizes[id])
            *of_caller = PV_MAX(*of_caller, 1) + sizes[id];
    }
    return sizes;
}

static void order_stacks(struct pv_html_tables *tables, const struct pv_profile *profile)
{
    PV_AUTO_FREE uint32_t *sizes = measure_stacks(profile);
    PV_AUTO_FREE uint32_t *placed = pv_alloc(profile->stacks.count, sizeof(*placed));
    uint32_t *sites = tables->frame_sites =
        pv_alloc(pv_intern_count(&profile->frames), sizeof(*sites));
    uint32_t *numbers = tables->stack_numbers = pv_alloc(profile->stacks.count, sizeof(*numbers));
    struct pv_html_stack *stacks = PV_RESERVE(&tables->stacks, sizes[0]);
    tables->stacks.count = sizes[0];
    stacks[0] = (struct pv_html_stack){0};
    for (size_t id = 1; id < profile->stacks.count; id++) {
        struct pv_stack stack = profile->stacks.items[id];
        if (!sizes[id])
            continue;
        if (!sites[stack.frame])
            sites[stack.frame] = 1 + add_site(tables, profile, stack.frame);
        numbers[id] = numbers[stack.caller] + 1 + placed[stack.caller];
        placed[stack.caller] += sizes[id];
        stacks[numbers[id]].depth = stacks[numbers[stack.caller]].depth + 1;
        stacks[numbers[id]].site = sites[stack.frame] - 1;
    }
}

static void number_ancestors(struct pv_html_tables *tables, const struct pv_profile *profile)
{
    PV_EACH (child, &tables->processes.ids)
        for (pv_process_id id = profile->processes.items[*child].parent;
             id != PV_NO_PROCESS && !pv_map_find(&tables->processes.numbers, id) &&
             !pv_map_find(&tables->ancestors.numbers, id);
             id = profile->processes.items[id].parent)
            number(&tables->ancestors, id);
}

void pv_html_tables_init(struct pv_html_tables *tables, const struct pv_profile *profile)
{
    *tables = (struct pv_html_tables){0};
    number(&tables->links, 0);
    PV_EACH (total, &profile->totals) {
        number(&tables->threads, total->thread);
        number(&tables->links, total->link);
    }
    PV_EACH (link, &tables->links.ids)
        if (*link && pv_profile_link(profile, *link)->thread != PV_NO_THREAD)
            number(&tables->threads, pv_profile_link(profile, *link)->thread);
    PV_EACH (episode, &profile->episodes.list)
        number(&tables->threads, episode->thread);
    PV_EACH (thread, &tables->threads.ids)
        number(&tables->processes, profile->threads.items[*thread].process);
    PV_EACH (reading, &profile->resident)
        number(&tables->processes, reading->process);
    PV_EACH (summary, &profile->memory)
        number(&tables->processes, summary->process);
    number_ancestors(tables, profile);
    order_stacks(tables, profile);
}

void pv_html_tables_release(struct pv_html_tables *tables)
{
    numbering_release(&tables->processes);
    numbering_release(&tables->threads);
    numbering_release(&tables->ancestors);
    numbering_release(&tables->files);
    numbering_release(&tables->libraries);
    pv_intern_release(&tables->functions);
    pv_intern_release(&tables->sites);
    PV_ARRAY_RELEASE(&tables->site_frames);
    PV_ARRAY_RELEASE(&tables->stacks);
    numbering_release(&tables->links);
    free(tables->stack_numbers);
    free(tables->frame_sites);
}

void pv_html_put_text(struct pv_json_writer *json, const char *key, const char *string)
{
    PV_AUTO(pv_text) text = {0};
    pv_text_add_escaped(&text, string, PV_ESCAPE_TERMINAL);
    pv_json_put_string(json, key, pv_text_string(&text));
}
