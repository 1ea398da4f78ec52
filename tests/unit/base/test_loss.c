#include "base/loss.h"
#include "unit.h"

UNIT_TEST(test_every_loss_has_a_key_of_its_own_and_words_for_one_and_several)
{
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++) {
        ck_assert_ptr_nonnull(pv_loss_causes[loss].key);
        for (int other = 0; other < loss; other++)
            ck_assert_str_ne(pv_loss_causes[loss].key, pv_loss_causes[other].key);
    }
    PV_AUTO(pv_text) text = {0};
    pv_loss_explain(PV_LOSS_UNWIND_FAILED, 1, &text);
    pv_text_add(&text, "; ");
    pv_loss_explain(PV_LOSS_UNWIND_FAILED, 2, &text);
    ck_assert_str_eq(pv_text_string(&text), "native stack did not unwind to its root; "
                                            "native stacks did not unwind to their root");
}
