#include "resolve/stack/merge.h"

#include <string.h>

#include "base/text.h"

static size_t count_evaluators(const struct pv_native_names *sites)
{
    size_t count = 0;
    PV_EACH (site, &sites->found)
        count += site->is_evaluator;
    return count;
}

static size_t count_entries(const struct pv_unresolved *unresolved)
{
    size_t count = 0;
    PV_EACH (frame, &unresolved->frames)
        count += frame->is_entry;
    return count;
}

static uint64_t size_of(const struct pv_native_frame *frame)
{
    return frame->cfa - frame->sp;
}

/* Compilers move a function's rare paths into a part of their own, which a stripped file does not
 * name. Such a part still runs in the function's frame, so it has that frame's size. */
static void find_unnamed_evaluators(struct pv_merger *merger,
                                    const struct pv_unresolved *unresolved)
{
    struct pv_named_address *sites = merger->sites.found.items;
    /* The innermost frame may be half built, and the outermost has no known size. */
    for (size_t i = 1; i + 1 < unresolved->native.count; i++)
        if (sites[i].is_evaluator)
            merger->evaluator_size = size_of(&unresolved->native.items[i]);
    if (count_evaluators(&merger->sites) >= count_entries(unresolved))
        return;
    for (size_t i = 0; i < unresolved->native.count; i++)
        sites[i].is_evaluator |= sites[i].is_in_runtime && sites[i].is_unnamed &&
                                 size_of(&unresolved->native.items[i]) == merger->evaluator_size;
}

/* The first native frame, from `first` on, of a library that switches stacks; or their count. */
static size_t find_switcher(const struct pv_unresolved *unresolved, size_t first)
{
    const struct pv_module *last = NULL;
    for (size_t i = first; i < unresolved->native.count && unresolved->evaluator.switches_stacks;
         i++) {
        const struct pv_module *module = unresolved->native.items[i].module;
        if (module && module != last &&
            unresolved->evaluator.switches_stacks(pv_base_name(pv_module_path(module))))
            return i;
        last = module;
    }
    return unresolved->native.count;
}

static bool switches_stacks(const struct pv_unresolved *unresolved)
{
    return find_switcher(unresolved, 0) < unresolved->native.count;
}

/* A call of the evaluator that is just starting or ending has no frame. One call too many can also
 * be of another coroutine, whose native frames are left below this one's. */
static void discount_empty_evaluator(struct pv_merger *merger,
                                     const struct pv_unresolved *unresolved)
{
    if (!unresolved->reaches_root ||
        count_evaluators(&merger->sites) != count_entries(unresolved) + 1 ||
        switches_stacks(unresolved))
        return;
    PV_EACH (site, &merger->sites.found) {
        if (site->is_evaluator || !site->is_in_runtime) {
            site->is_evaluator = false;
            return;
        }
    }
}

static void doubt_odd_anchors(struct pv_unresolved *unresolved)
{
    if (unresolved->anchors_are_odd && unresolved->frames.count && !switches_stacks(unresolved))
        PV_EACH (frame, &unresolved->frames)
            frame->native_anchor = 0;
}

/* The native frame, from `first` on, in whose call the entry frame runs; or their count. */
static size_t find_place(const struct pv_merger *merger, const struct pv_unresolved *unresolved,
                         const struct pv_unresolved_frame *entry, size_t first)
{
    size_t i = first;
    for (; i < unresolved->native.count; i++) {
        const struct pv_native_frame *frame = &unresolved->native.items[i];
        if (unresolved->evaluator.leaves_anchors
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
        const struct pv_named_address *site = &merger->sites.found.items[i];
        for (uint32_t k = 0; k < site->count; k++) {
            pv_frame_id frame = merger->sites.frames.items[site->first + k];
            if (!site->is_wrapper || k + 1 < site->count || !repeats_last_name(merger, frame))
                PV_PUSH(&merger->merged, frame);
        }
    }
}

/* What was inlined into the evaluator runs on behalf of the frames, so it goes above them. */
static void add_inlined(struct pv_merger *merger, struct pv_named_address *site)
{
    for (; site->count > 1; site->count--)
        PV_PUSH(&merger->merged, merger->sites.frames.items[site->first++]);
}

static void add_runtime(struct pv_merger *merger, const struct pv_unresolved *unresolved,
                        size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        if (unresolved->frames.items[i].has_marker)
            PV_PUSH(&merger->merged, unresolved->frames.items[i].marker);
        PV_PUSH(&merger->merged, unresolved->frames.items[i].id);
    }
}

/* Frames at the root that no entry follows were linked by native code, and need no place. */
static bool are_all_placed(const struct pv_unresolved *unresolved, size_t frames_done)
{
    for (size_t i = frames_done; i < unresolved->frames.count; i++)
        if (unresolved->frames.items[i].is_entry || unresolved->root)
            return false;
    return true;
}

static void interleave(struct pv_merger *merger, struct pv_unresolved *unresolved)
{
    size_t native_done = 0, frames_done = 0, search_from = 0;
    for (size_t i = 0; i < unresolved->frames.count; i++) {
        if (!unresolved->frames.items[i].is_entry)
            continue;
        size_t place = find_place(merger, unresolved, &unresolved->frames.items[i], search_from);
        if (place == unresolved->native.count)
            break;
        add_native(merger, native_done, place);
        add_inlined(merger, &merger->sites.found.items[place]);
        add_runtime(merger, unresolved, frames_done, i + 1);
        native_done = place;
        frames_done = i + 1;
        search_from = place + 1;
    }
    bool are_placed = are_all_placed(unresolved, frames_done);
    /* A greenlet's stack starts at the call that started it. What lies beyond belonged to its
     * parent at the time, and other greenlets have used that memory since. */
    size_t start = are_placed && search_from ? find_switcher(unresolved, search_from)
                                             : unresolved->native.count;
    bool is_whole = unresolved->reaches_root || start < unresolved->native.count;
    unresolved->has_gap = !is_whole || !are_placed;
    /* If frames are left over though nothing was lost, the native ones may lie on either side. */
    if (!is_whole || are_placed)
        add_native(merger, native_done, PV_MIN(start + 1, unresolved->native.count));
    if (unresolved->has_gap)
        PV_PUSH(&merger->merged,
                pv_profile_add_marker(merger->sites.profile,
                                      pv_loss_causes[PV_LOSS_UNWIND_FAILED].frame));
    add_runtime(merger, unresolved, frames_done, unresolved->frames.count);
}

bool pv_merge(struct pv_merger *merger, struct pv_unresolved *unresolved, bool is_final)
{
    if (!pv_native_names_find(&merger->sites, unresolved, is_final))
        return false;
    if (unresolved->frames.count && !unresolved->evaluator.leaves_anchors) {
        find_unnamed_evaluators(merger, unresolved);
        discount_empty_evaluator(merger, unresolved);
    }
    doubt_odd_anchors(unresolved);
    merger->merged.count = 0;
    PV_EACH (frame, &unresolved->kernel)
        PV_PUSH(&merger->merged, *frame);
    interleave(merger, unresolved);
    unresolved->stack = unresolved->root;
    for (size_t i = merger->merged.count; i-- > 0;)
        unresolved->stack =
            pv_profile_add_stack(merger->sites.profile, unresolved->stack, merger->merged.items[i]);
    unresolved->is_merged = true;
    return true;
}

void pv_merger_release(struct pv_merger *merger)
{
    pv_native_names_release(&merger->sites);
    PV_ARRAY_RELEASE(&merger->merged);
}
