#include "profile/analysis/waits.h"

#include "profile/view/known_function.h"

struct counting {
    struct pv_waits *waits;
    const struct pv_hot_lines *hot;
    struct pv_intern line_keys, ender_keys;
};

static void counting_release(struct counting *counting)
{
    pv_intern_release(&counting->line_keys);
    pv_intern_release(&counting->ender_keys);
}

/* A thread may be on a CPU while it waits for the GIL, as when its wait times out. */
static bool is_wait(const struct pv_total *total)
{
    return total->count && total->stack && !pv_total_is_on_cpu(total) &&
           (pv_category_is_wait(total->category) || (total->state & PV_SAMPLE_SUSPENDED));
}

/* Of a stack of nothing but markers, the root says most. */
static pv_frame_id frame_of(const struct pv_blame *blame, pv_stack_id stack)
{
    const struct pv_stack *stacks = blame->profile->stacks.items;
    if (blame->frames.items[blame->charged.items[stack]].rank == PV_BLAME_MARKER)
        while (stacks[stack].caller)
            stack = stacks[stack].caller;
    return blame->charged.items[stack];
}

static uint32_t line_of(struct counting *counting, const struct pv_total *total)
{
    const struct pv_blame *blame = &counting->hot->blame;
    struct pv_waiting_line line = {frame_of(blame, total->stack), total->category,
                                   .part = pv_hot_lines_part(counting->hot, total)};
    const uint32_t key[] = {blame->frames.items[line.frame].line, line.category, line.part};
    uint32_t index = pv_intern_add(&counting->line_keys, key, sizeof(key));
    if (index == counting->waits->lines.count)
        PV_PUSH(&counting->waits->lines, line);
    return index;
}

/* Whether its innermost Python frame waits for a thread to end, by when that has no frames left. */
static bool joins(const struct pv_profile *profile, pv_stack_id stack)
{
    static const struct pv_known_function known[] = {{"threading.py", "join"},
                                                     {"threading.py", "_wait_for_tstate_lock"},
                                                     {"threading.py", "_shutdown"}};
    for (; stack; stack = profile->stacks.items[stack].caller) {
        const struct pv_frame *frame =
            pv_profile_frame(profile, profile->stacks.items[stack].frame);
        for (size_t i = 0; i < PV_COUNT(known); i++)
            if (pv_known_function_is(known[i], profile, frame))
                return true;
        if (frame->kind == PV_FRAME_PYTHON)
            break;
    }
    return false;
}

static int32_t pid_of(const struct pv_profile *profile, pv_thread_id thread)
{
    return profile->processes.items[profile->threads.items[thread].process].pid;
}

static struct pv_ender describe_ender(const struct pv_blame *blame, const struct pv_total *total)
{
    const struct pv_profile *profile = blame->profile;
    const struct pv_link *link = total->link ? pv_profile_link(profile, total->link) : NULL;
    if (!link || !link->stack)
        return (struct pv_ender){0};
    bool is_owner = total->state & PV_SAMPLE_LINKS_OWNER;
    struct pv_ender ender = {.kind = is_owner ? PV_ENDER_OWNER : PV_ENDER_WAKER,
                             .frame = frame_of(blame, link->stack)};
    if (link->thread == PV_NO_THREAD)
        return ender;
    if (pid_of(profile, link->thread) != pid_of(profile, total->thread))
        ender.pid = pid_of(profile, link->thread);
    bool is_frameless = blame->frames.items[ender.frame].rank == PV_BLAME_MARKER;
    if (!is_owner && is_frameless && total->category == PV_CATEGORY_LOCK &&
        joins(profile, total->stack))
        return (struct pv_ender){.kind = PV_ENDER_JOINED};
    return ender;
}

static uint32_t ender_of(struct counting *counting, const struct pv_total *total, uint32_t line)
{
    const struct pv_blame *blame = &counting->hot->blame;
    struct pv_ender ender = describe_ender(blame, total);
    bool has_frame = ender.kind == PV_ENDER_WAKER || ender.kind == PV_ENDER_OWNER;
    const uint32_t key[] = {line, ender.kind, has_frame ? blame->frames.items[ender.frame].line : 0,
                            ender.pid != 0};
    uint32_t index = pv_intern_add(&counting->ender_keys, key, sizeof(key));
    ender.line = line;
    if (index == counting->waits->enders.count)
        PV_PUSH(&counting->waits->enders, ender);
    if (counting->waits->enders.items[index].pid != ender.pid)
        counting->waits->enders.items[index].pid = -1;
    return index;
}

/* Returns as `total_enders` has it. */
static uint32_t count_total(struct counting *counting, const struct pv_total *total)
{
    struct pv_waits *waits = counting->waits;
    if (!is_wait(total))
        return 0;
    uint32_t line = line_of(counting, total), ender = ender_of(counting, total, line);
    waits->lines.items[line].ticks += total->count;
    waits->lines.items[line].waits = pv_count_add(waits->lines.items[line].waits, total->waits);
    waits->enders.items[ender].ticks += total->count;
    waits->has_wakers |= total->waits || (total->link && !(total->state & PV_SAMPLE_LINKS_OWNER));
    return 1 + ender;
}

static int longest_line_first(const void *left, const void *right, void *context)
{
    const struct pv_waiting_line *lines = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return PV_COMPARE(lines[b].ticks, lines[a].ticks) ?: PV_COMPARE(a, b);
}

/* By line. What is not known comes last. */
static int longest_ender_first(const void *left, const void *right, void *context)
{
    const struct pv_ender *enders = context;
    const struct pv_ender *a = &enders[*(const uint32_t *)left],
                          *b = &enders[*(const uint32_t *)right];
    return PV_COMPARE(a->line, b->line)
               ?: PV_COMPARE(a->kind == PV_ENDER_UNKNOWN, b->kind == PV_ENDER_UNKNOWN)
               ?: PV_COMPARE(b->ticks, a->ticks) ?: PV_COMPARE(a, b);
}

static void rank(struct pv_waits *waits)
{
    for (uint32_t i = 0; i < waits->lines.count; i++)
        PV_PUSH(&waits->ranked_lines, i);
    for (uint32_t i = 0; i < waits->enders.count; i++)
        PV_PUSH(&waits->ranked_enders, i);
    qsort_r(waits->ranked_lines.items, waits->lines.count, sizeof(uint32_t), longest_line_first,
            waits->lines.items);
    qsort_r(waits->ranked_enders.items, waits->enders.count, sizeof(uint32_t), longest_ender_first,
            waits->enders.items);
    for (size_t i = waits->enders.count; i-- > 0;) {
        struct pv_waiting_line *line =
            &waits->lines.items[waits->enders.items[waits->ranked_enders.items[i]].line];
        line->first_ender = i;
        line->ender_count++;
    }
}

void pv_waits_init(struct pv_waits *waits, const struct pv_hot_lines *hot)
{
    *waits = (struct pv_waits){.profile = hot->blame.profile};
    PV_AUTO(counting) counting = {waits, .hot = hot};
    PV_EACH (total, &waits->profile->totals) {
        uint32_t ender = count_total(&counting, total);
        PV_PUSH(&waits->total_enders, ender);
    }
    if (waits->lines.count)
        rank(waits);
}

void pv_waits_release(struct pv_waits *waits)
{
    PV_ARRAY_RELEASE(&waits->lines);
    PV_ARRAY_RELEASE(&waits->enders);
    PV_ARRAY_RELEASE(&waits->ranked_lines);
    PV_ARRAY_RELEASE(&waits->ranked_enders);
    PV_ARRAY_RELEASE(&waits->total_enders);
}
