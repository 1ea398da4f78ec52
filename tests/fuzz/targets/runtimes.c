/* Finds HotSpot or CRuby in a memory image, and reads its threads' names and frames. */
#include "mutation.h"
#include "stack_reading.h"

enum {
    LATEST_DELAY = 3000 /* about the reads of one input */
};

bool fuzz_one(struct pv_cursor input)
{
    PV_AUTO(fuzz_image) image;
    fuzz_image_load(&image, input);
    PV_AUTO(pv_text) told = {0};
    fuzz_read_stacks(&image, image.head.is_moving & 1 ? PV_MOTION_MOVING : PV_MOTION_STILL, &told);
    return strstr(pv_text_string(&told), "grind ") != NULL;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    return fuzz_image_mutate(bytes, size, room, seed, LATEST_DELAY);
}
