/* `dump --merge`. An input is a file of JSON dumps. */
#include "format/dump/merge.h"
#include "profile/analysis/odd_ranks.h"
#include "saved_process.h"

bool fuzz_one(struct pv_cursor input)
{
    PV_AUTO(fuzz_file) file = fuzz_file_of(input);
    PV_AUTO(pv_profile) profile;
    pv_profile_init(&profile, PV_DETAIL_TIMELINE);
    struct pv_view view = {.folds_threads = input.left % 2};
    size_t failures;
    if (!fuzz_succeeds(pv_dump_merge((char *[]){file.path, NULL}, &profile, &view, &failures)))
        return false;
    fuzz_write_dump_in_view(&profile, &view);
    PV_AUTO(pv_odd_ranks) ranks;
    pv_odd_ranks_init(&ranks, &profile);
    FUZZ_CHECK(ranks.odd.count <= ranks.present.count);
    PV_AUTO(pv_text) findings = {0};
    pv_odd_ranks_describe(&ranks, &findings);
    return !failures && profile.run.samples > 0;
}
