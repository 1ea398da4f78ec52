/* Dumps a core file with its native frames. An input is the core, and then the file that is found
 * for each one that it names. */
#include "found_file.h"
#include "mutation.h"
#include "recorder/dump.h"
#include "saved_process.h"

bool fuzz_one(struct pv_cursor input)
{
    PV_AUTO(fuzz_file) core = fuzz_file_of(fuzz_part(&input));
    __attribute__((unused)) PV_AUTO(fuzz_found_file) mapped = fuzz_found_file_of(input);
    struct pv_sampler_options options = fuzz_dump_options();
    PV_AUTO(pv_profile) profile;
    pv_profile_init(&profile, PV_DETAIL_TIMELINE);
    if (!fuzz_succeeds(pv_dump_take_core(core.path, "/", &options, &profile)))
        return false;
    fuzz_write_dump(&profile);
    return profile.run.samples > 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    (void)room;
    return fuzz_mutate_in_place(bytes, size, seed);
}
