#include "profile/transform/native_join.h"

#include "base/alloc.h"

enum {
    LONGEST_BRIDGE = 64 /* native frames of one call; it bounds what a stack can gain */
};

struct shape {
    pv_stack_id language; /* up to its last frame of a language; 0 if it has none */
    uint32_t after;       /* how many frames follow that */
    uint16_t root;        /* the kind of its first frame */
    bool is_bare;         /* it has no other frames */
    pv_stack_id joined;
    uint64_t samples; /* with those of its callees */
};

struct joiner {
    struct pv_profile *profile;
    struct shape *shapes; /* by stack */
    size_t count;
    struct pv_intern calls;
    PV_ARRAY(pv_stack_id) examples; /* by call: the whole stack with most samples that ends in it */
};

static void joiner_release(struct joiner *joiner)
{
    free(joiner->shapes);
    pv_intern_release(&joiner->calls);
    PV_ARRAY_RELEASE(&joiner->examples);
}

static const struct pv_frame *leaf_of(const struct pv_profile *profile, pv_stack_id stack)
{
    return pv_profile_frame(profile, profile->stacks.items[stack].frame);
}

static bool has_both_roots(const struct pv_profile *profile)
{
    bool has_language = false, has_native = false;
    for (pv_stack_id id = 1; id < profile->stacks.count; id++) {
        if (profile->stacks.items[id].caller)
            continue;
        has_language |= pv_frame_kind_is_language(leaf_of(profile, id)->kind);
        has_native |= leaf_of(profile, id)->kind == PV_FRAME_NATIVE;
    }
    return has_language && has_native;
}

static void measure(struct joiner *joiner)
{
    const struct pv_profile *profile = joiner->profile;
    struct shape *shapes = joiner->shapes = pv_alloc(joiner->count, sizeof(*shapes));
    shapes[0].is_bare = true;
    for (pv_stack_id id = 1; id < joiner->count; id++) {
        pv_stack_id caller = profile->stacks.items[id].caller;
        uint16_t kind = leaf_of(profile, id)->kind;
        bool is_language = pv_frame_kind_is_language(kind);
        shapes[id] = (struct shape){
            .language = is_language ? id : shapes[caller].language,
            .after = is_language ? 0 : shapes[caller].after + 1,
            .root = caller ? shapes[caller].root : kind,
            .is_bare = is_language && shapes[caller].is_bare,
        };
    }
    PV_EACH (total, &profile->totals)
        shapes[total->stack].samples += total->count;
    for (size_t id = joiner->count - 1; id > 0; id--)
        shapes[profile->stacks.items[id].caller].samples += shapes[id].samples;
}

/* A number for the line that called the stack's last frame, together with that one's function. */
static uint32_t call_of(struct joiner *joiner, pv_stack_id stack)
{
    const struct pv_profile *profile = joiner->profile;
    pv_stack_id site = joiner->shapes[profile->stacks.items[stack].caller].language;
    struct pv_frame from = site ? *leaf_of(profile, site) : (struct pv_frame){0};
    const struct pv_frame *to = leaf_of(profile, stack);
    const uint32_t key[] = {from.name, from.file, (uint32_t)from.line,
                            to->name,  to->file,  (uint32_t)to->first_line};
    uint32_t call = pv_intern_add(&joiner->calls, key, sizeof(key));
    if (call == joiner->examples.count)
        PV_PUSH(&joiner->examples, 0);
    return call;
}

static void find_examples(struct joiner *joiner)
{
    const struct shape *shapes = joiner->shapes;
    for (pv_stack_id id = 1; id < joiner->count; id++) {
        if (shapes[id].root != PV_FRAME_NATIVE || shapes[id].language != id ||
            !shapes[id].samples ||
            shapes[joiner->profile->stacks.items[id].caller].after > LONGEST_BRIDGE)
            continue;
        uint32_t call = call_of(joiner, id);
        pv_stack_id *example = &joiner->examples.items[call];
        if (!*example || shapes[id].samples > shapes[*example].samples)
            *example = id;
    }
}

/* Adds to `stack` the native frames that lead to the example's last frame. A marker among them,
 * such as [gc], is a fact about that sample alone. */
static pv_stack_id add_bridge(struct joiner *joiner, pv_stack_id stack, pv_stack_id example)
{
    struct pv_profile *profile = joiner->profile;
    pv_frame_id frames[LONGEST_BRIDGE];
    size_t count = 0;
    for (pv_stack_id at = profile->stacks.items[example].caller; joiner->shapes[at].after;
         at = profile->stacks.items[at].caller)
        if (leaf_of(profile, at)->kind == PV_FRAME_NATIVE)
            frames[count++] = profile->stacks.items[at].frame;
    while (count)
        stack = pv_profile_add_stack(profile, stack, frames[--count]);
    return stack;
}

static void join_stacks(struct joiner *joiner)
{
    struct pv_profile *profile = joiner->profile;
    /* Bridges could otherwise multiply a file's size. */
    size_t most_stacks = 4 * joiner->count + 64UL * LONGEST_BRIDGE;
    for (pv_stack_id id = 1; id < joiner->count; id++) {
        struct pv_stack top = profile->stacks.items[id];
        pv_stack_id caller = joiner->shapes[top.caller].joined;
        if (joiner->shapes[id].is_bare && profile->stacks.count < most_stacks) {
            uint32_t call = call_of(joiner, id);
            caller = add_bridge(joiner, caller, joiner->examples.items[call]);
        }
        joiner->shapes[id].joined =
            caller == top.caller ? id : pv_profile_add_stack(profile, caller, top.frame);
    }
}

static bool join_total(void *context, struct pv_total *total)
{
    struct joiner *joiner = context;
    pv_stack_id joined = joiner->shapes[total->stack].joined;
    joiner->profile->joined_samples += joined != total->stack ? total->count : 0;
    total->stack = joined;
    return true;
}

void pv_native_join(struct pv_profile *profile)
{
    if (!has_both_roots(profile))
        return;
    PV_AUTO(joiner) joiner = {.profile = profile, .count = profile->stacks.count};
    measure(&joiner);
    find_examples(&joiner);
    join_stacks(&joiner);
    pv_profile_rewrite_totals(profile, join_total, &joiner);
}
