/* Finds CPython in a memory image, and reads its threads, frames, code, variables, tasks and locks.
 */
#include "mutation.h"
#include "python_reading.h"

enum {
    LATEST_DELAY = 600 /* about the reads of one input */
};

bool fuzz_one(struct pv_cursor input)
{
    PV_AUTO(fuzz_image) image;
    fuzz_image_load(&image, input);
    if (image.head.is_dumped & 1)
        return fuzz_dump_python(&image);
    PV_AUTO(pv_text) told = {0};
    fuzz_read_python(&image, image.head.is_moving & 1 ? PV_MOTION_MOVING : PV_MOTION_STILL, &told);
    return strstr(pv_text_string(&told), "variable loop [1, [...]]") ||
           ((image.head.is_moving & 1) && strstr(pv_text_string(&told), "variable loop "));
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    return fuzz_image_mutate(bytes, size, room, seed, LATEST_DELAY);
}
