#include "resolve/merge.h"

#include <string.h>

#include "base/text.h"

static size_t count_evaluators(const struct pv_callsites *sites)
{
    size_t count = 0;
    PV_EACH (site, &sites->found)
        count += site->is_evaluator;
    return count;
}

static size_t count_entries(const struct pv_draft *draft)
{
    size_t count = 0;
    PV_EACH (frame, &draft->frames)
        count += frame->is_entry;
    return count;
}

static uint64_t size_of(const struct pv_native_frame *frame)
{
    return frame->cfa - frame->sp;
}

/* Compilers move a function's rare paths into a part of their own, which a stripped file does not
 * name. Such a part still runs in the function's frame, so it has that frame's size. */
static void find_unnamed_evaluators(struct pv_merger *merger, const struct pv_draft *draft)
{
    struct pv_callsite *sites = merger->sites.found.items;
    /* The innermost frame may be half built, and the outermost has no known size. */
    for (size_t i = 1; i + 1 < draft->native.count; i++)
        if (sites[i].is_evaluator)
            merger->evaluator_size = size_of(&draft->native.items[i]);
    if (count_evaluators(&merger->sites) >= count_entries(draft))
        return;
    for (size_t i = 0; i < draft->native.count; i++)
        sites[i].is_evaluator |= sites[i].is_in_runtime && sites[i].is_unnamed &&
                                 size_of(&draft->native.items[i]) == merger->evaluator_size;
}

/* The first native frame, from `first` on, of a library that switches stacks; or their count. */
static size_t find_switcher(const struct pv_draft *draft, size_t first)
{
    const struct pv_module *last = NULL;
    for (size_t i = first; i < draft->native.count && draft->interpreter_code.switches_stacks;
         i++) {
        const struct pv_module *module = draft->native.items[i].module;
        if (module && module != last &&
            draft->interpreter_code.switches_stacks(pv_base_name(pv_module_path(module))))
            return i;
        last = module;
    }
    return draft->native.count;
}

static bool switches_stacks(const struct pv_draft *draft)
{
    return find_switcher(draft, 0) < draft->native.count;
}

/* A call of the evaluator that is just starting or ending has no frame. One call too many can also
 * be of another coroutine, whose native frames are left below this one's. */
static void discount_empty_evaluator(struct pv_merger *merger, const struct pv_draft *draft)
{
    if (!draft->reaches_root || count_evaluators(&merger->sites) != count_entries(draft) + 1 ||
        switches_stacks(draft))
        return;
    PV_EACH (site, &merger->sites.found) {
        if (site->is_evaluator || !site->is_in_runtime) {
            site->is_evaluator = false;
            return;
        }
    }
}

static void doubt_odd_anchors(struct pv_draft *draft)
{
    if (draft->anchors_are_odd && draft->frames.count && !switches_stacks(draft))
        PV_EACH (frame, &draft->frames)
            frame->native_anchor = 0;
}

/* The native frame, from `first` on, in whose call the entry frame runs; or their count. */
static size_t find_place(const struct pv_merger *merger, const struct pv_draft *draft,
                         const struct pv_draft_frame *entry, size_t first)
{
    size_t i = first;
    for (; i < draft->native.count; i++) {
        const struct pv_native_frame *frame = &draft->native.items[i];
        if (draft->interpreter_code.leaves_anchors
                ? entry->native_anchor >= frame->sp && entry->native_anchor < frame->cfa
                : merger->sites.found.items[i].is_evaluator)
            break;
    }
    return i;
}

static bool repeats_last_name(const struct pv_merger *merger, pv_frame_id frame)
{
    const struct pv_profile *profile = merger->sites.profile;
    if (merger->merged.count == 0)
        return false;
    const struct pv_frame *last =
        pv_profile_frame(profile, merger->merged.items[merger->merged.count - 1]);
    return last->kind == PV_FRAME_NATIVE && last->name == pv_profile_frame(profile, frame)->name;
}

static void add_native(struct pv_merger *merger, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        const struct pv_callsite *site = &merger->sites.found.items[i];
        for (uint32_t k = 0; k < site->count; k++) {
            pv_frame_id frame = merger->sites.frames.items[site->first + k];
            if (!site->is_wrapper || k + 1 < site->count || !repeats_last_name(merger, frame))
                PV_PUSH(&merger->merged, frame);
        }
    }
}

/* What was inlined into the evaluator runs on behalf of the frames, so it goes above them. */
static void add_inlined(struct pv_merger *merger, struct pv_callsite *site)
{
    for (; site->count > 1; site->count--)
        PV_PUSH(&merger->merged, merger->sites.frames.items[site->first++]);
}

static void add_runtime(struct pv_merger *merger, const struct pv_draft *draft, size_t first,
                        size_t end)
{
    for (size_t i = first; i < end; i++) {
        if (draft->frames.items[i].has_marker)
            PV_PUSH(&merger->merged, draft->frames.items[i].marker);
        PV_PUSH(&merger->merged, draft->frames.items[i].id);
    }
}

/* Frames at the root that no entry follows were linked by native code, and need no place. */
static bool are_all_placed(const struct pv_draft *draft, size_t frames_done)
{
    for (size_t i = frames_done; i < draft->frames.count; i++)
        if (draft->frames.items[i].is_entry || draft->root)
            return false;
    return true;
}

static void interleave(struct pv_merger *merger, struct pv_draft *draft)
{
    size_t native_done = 0, frames_done = 0, search_from = 0;
    for (size_t i = 0; i < draft->frames.count; i++) {
        if (!draft->frames.items[i].is_entry)
            continue;
        size_t place = find_place(merger, draft, &draft->frames.items[i], search_from);
        if (place == draft->native.count)
            break;
        add_native(merger, native_done, place);
        add_inlined(merger, &merger->sites.found.items[place]);
        add_runtime(merger, draft, frames_done, i + 1);
        native_done = place;
        frames_done = i + 1;
        search_from = place + 1;
    }
    bool are_placed = are_all_placed(draft, frames_done);
    /* A greenlet's stack starts at the call that started it. What lies beyond belonged to its
     * parent at the time, and other greenlets have used that memory since. */
    size_t start =
        are_placed && search_from ? find_switcher(draft, search_from) : draft->native.count;
    bool is_whole = draft->reaches_root || start < draft->native.count;
    draft->has_gap = !is_whole || !are_placed;
    /* If frames are left over though nothing was lost, the native ones may lie on either side. */
    if (!is_whole || are_placed)
        add_native(merger, native_done, PV_MIN(start + 1, draft->native.count));
    if (draft->has_gap)
        PV_PUSH(&merger->merged,
                pv_profile_add_marker(merger->sites.profile,
                                      pv_loss_causes[PV_LOSS_UNWIND_FAILED].frame));
    add_runtime(merger, draft, frames_done, draft->frames.count);
}

bool pv_merge(struct pv_merger *merger, struct pv_draft *draft, bool is_final)
{
    if (!pv_callsites_find(&merger->sites, draft, is_final))
        return false;
    if (draft->frames.count && !draft->interpreter_code.leaves_anchors) {
        find_unnamed_evaluators(merger, draft);
        discount_empty_evaluator(merger, draft);
    }
    doubt_odd_anchors(draft);
    merger->merged.count = 0;
    PV_EACH (frame, &draft->kernel)
        PV_PUSH(&merger->merged, *frame);
    interleave(merger, draft);
    draft->stack = draft->root;
    for (size_t i = merger->merged.count; i-- > 0;)
        draft->stack =
            pv_profile_add_stack(merger->sites.profile, draft->stack, merger->merged.items[i]);
    draft->is_merged = true;
    return true;
}

void pv_merger_release(struct pv_merger *merger)
{
    pv_callsites_release(&merger->sites);
    PV_ARRAY_RELEASE(&merger->merged);
}
