#include "profile/analysis/tree.h"
#include "profile/example.h"
#include "unit.h"

/* Each node is "DEPTH NAME OWN/TOTAL END". */
static void assert_tree(const struct pv_profile *profile, uint32_t most_frames,
                        const char *expected)
{
    PV_AUTO(pv_captions) captions = {0};
    pv_captions_init(&captions, profile, &(struct pv_view){0}, PV_ESCAPE_NOTHING);
    PV_AUTO(pv_tree) tree = {0};
    pv_tree_build(&tree, &captions, most_frames);
    PV_AUTO(pv_text) text = {0};
    PV_EACH (node, &tree.nodes)
        pv_text_printf(&text, "%u %s %d/%d %u, ", node->depth,
                       pv_captions_get(&captions, node->caption)->name, (int)node->own,
                       (int)node->total, node->end);
    ck_assert_str_eq(pv_text_string(&text), expected);
}

UNIT_TEST(test_nodes_lie_depth_first_with_siblings_sorted)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "z y"), 1);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "a c"), 2);
    example_run(&profile, CHILD_THREAD, example_stack(&profile, "a b x"), 4);
    example_run(&profile, CHILD_THREAD, example_stack(&profile, "a"), 8);
    assert_tree(
        &profile, PV_ANY_DEPTH,
        "0 all 0/15 7, 1 a 8/14 5, 2 b 0/4 4, 3 x 4/4 4, 2 c 2/2 5, 1 z 0/1 7, 2 y 1/1 7, ");
}

UNIT_TEST(test_only_a_stack_past_the_limit_is_folded_and_it_keeps_both_ends)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "a b c d e"), 1);
    example_run(&profile, MAIN_THREAD, example_stack(&profile, "a b c d e f"), 2);
    assert_tree(&profile, 5,
                "0 all 0/3 8, 1 a 0/3 8, 2 b 0/3 8, 3 c 0/3 8, 4 [frames folded] 0/2 6, "
                "5 f 2/2 6, 4 d 0/1 8, 5 e 1/1 8, ");
}
