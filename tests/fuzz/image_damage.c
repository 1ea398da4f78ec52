#include "memory_image.h"
#include "mutation.h"

static struct fuzz_word choose_word(struct pv_cursor words, uint64_t *state)
{
    struct fuzz_word word = {0};
    PV_CURSOR_GET_AT(words, fuzz_random(state, words.left / sizeof(word)) * sizeof(word), &word);
    return word;
}

/* Damage is one more word, which overwrites an earlier one or lies near it. It often points to
 * another object, so that types are confused and lists become rings. */
static struct fuzz_word make_damage(struct pv_cursor words, uint64_t *state, unsigned reads)
{
    struct fuzz_word word = choose_word(words, state);
    if (fuzz_random(state, 4) == 0)
        word.address += (fuzz_random(state, 17) - 8) * sizeof(word.value);
    word.delay = fuzz_random(state, 8) ? 0 : fuzz_random(state, reads);
    switch (fuzz_random(state, 6)) {
    case 0:
        word.value = choose_word(words, state).value;
        break;
    case 1:
        word.value = word.address - fuzz_random(state, 16) * sizeof(word.value);
        break;
    default:
        word.value = fuzz_mutate_word(state, word.value);
    }
    return word;
}

size_t fuzz_image_mutate(uint8_t *bytes, size_t size, size_t room, unsigned seed, unsigned reads)
{
    uint64_t state = seed;
    struct pv_cursor words = pv_cursor_over(bytes, size);
    struct fuzz_image_head head;
    if (!PV_CURSOR_GET(&words, &head) || !pv_cursor_skip(&words, head.maps_size) ||
        words.left < sizeof(struct fuzz_word) || fuzz_random(&state, 50) == 0)
        return fuzz_mutate_in_place(bytes, size, seed);
    struct fuzz_word damage = make_damage(words, &state, reads);
    size -= words.left % sizeof(damage);
    if (room - size < sizeof(damage))
        size -= sizeof(damage);
    memcpy(bytes + size, &damage, sizeof(damage));
    return size + sizeof(damage);
}
