#include "profile/analysis/functions.h"

#include <string.h>

static int by_rank(const void *left, const void *right)
{
    const struct pv_function *a = left, *b = right;
    if (a->own != b->own)
        return PV_COMPARE(b->own, a->own);
    return a->total != b->total ? PV_COMPARE(b->total, a->total) : strcmp(a->text, b->text);
}

pv_caption_id pv_functions_caption(struct pv_functions *functions, pv_stack_id stack)
{
    struct pv_captions *captions = &functions->captions;
    return stack ? pv_captions_of_frame(captions, captions->profile->stacks.items[stack].frame)
                 : pv_captions_of_name(captions, "[no frames]", PV_ORIGIN_MARKER);
}

static uint32_t key_of(void *functions, pv_stack_id stack)
{
    return pv_functions_caption(functions, stack);
}

static void rank(struct pv_functions *functions, const struct pv_profile *profile,
                 struct pv_view view)
{
    *functions = (struct pv_functions){0};
    pv_captions_init(&functions->captions, profile, &view, PV_ESCAPE_TERMINAL);
    pv_shares_init(&functions->shares, profile);
    PV_AUTO(pv_shares_by_key) sums = {0};
    pv_shares_add_up(&functions->shares, key_of, functions, &sums);
    for (pv_caption_id id = 0; id < sums.all.count; id++) {
        const char *text = pv_captions_get(&functions->captions, id)->text;
        struct pv_share sum = sums.all.items[id];
        PV_PUSH(&functions->ranked, (struct pv_function){text, sum.own, sum.total, id});
    }
    PV_SORT(&functions->ranked, by_rank);
}

static struct pv_view by_function(struct pv_view view)
{
    view.lines = view.lines == PV_LINES_NONE ? PV_LINES_NONE : PV_LINES_FUNCTION;
    return view;
}

void pv_functions_init(struct pv_functions *functions, const struct pv_profile *profile,
                       const struct pv_view *view)
{
    rank(functions, profile, by_function(*view));
}

void pv_functions_init_as_viewed(struct pv_functions *functions, const struct pv_profile *profile,
                                 const struct pv_view *view)
{
    rank(functions, profile, *view);
}

static int by_total(const void *left, const void *right)
{
    const struct pv_function *a = left, *b = right;
    return PV_COMPARE(b->total, a->total) ?: by_rank(left, right);
}

void pv_functions_rank_by_total(struct pv_functions *functions)
{
    PV_SORT(&functions->ranked, by_total);
}

void pv_functions_release(struct pv_functions *functions)
{
    PV_ARRAY_RELEASE(&functions->ranked);
    pv_captions_release(&functions->captions);
    pv_shares_release(&functions->shares);
}
