#include "mutation.h"

#include <string.h>

#include "base/hash.h"
#include "base/scope.h"

uint64_t fuzz_random(uint64_t *state, uint64_t count)
{
    *state += UINT64_C(1) << 32;
    return pv_hash_word(pv_hash_word(*state)) % count;
}

uint64_t fuzz_mutate_word(uint64_t *state, uint64_t word)
{
    uint64_t bit = UINT64_C(1) << fuzz_random(state, 64);
    uint64_t step = fuzz_random(state, 17) - 8;
    switch (fuzz_random(state, 7)) {
    case 0:
        return word + step;
    case 1:
        return word + step * sizeof(word);
    case 2:
        return word ^ bit;
    case 3:
        return bit - fuzz_random(state, 2);
    case 4:
        return step;
    case 5:
        return (word >> 32 << 32) | (uint32_t)((bit >> 32) - fuzz_random(state, 2));
    default:
        LLVMFuzzerMutate((uint8_t *)&word, sizeof(word), sizeof(word));
        return word;
    }
}

size_t fuzz_mutate_in_place(uint8_t *bytes, size_t size, unsigned seed)
{
    uint64_t state = seed, word;
    if (size < sizeof(word))
        return size;
    size_t start = fuzz_random(&state, size - sizeof(word) + 1);
    if (fuzz_random(&state, 200) == 0)
        return start + 1;
    if (fuzz_random(&state, 4) == 0) {
        start -= start % sizeof(uint32_t);
        memcpy(&word, bytes + start, sizeof(word));
        word = fuzz_mutate_word(&state, word);
        memcpy(bytes + start, &word, sizeof(word));
    } else {
        size_t width = (size_t)4 << fuzz_random(&state, 4);
        width = PV_MIN(width, size - start);
        LLVMFuzzerMutate(bytes + start, width, width);
    }
    return size;
}
