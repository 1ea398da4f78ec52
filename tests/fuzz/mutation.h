/* Mutators for inputs that libFuzzer's own would mostly wreck, by moving all that follows. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A target may define the first. The second is libFuzzer's own. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

/* A number below `count`, which is not 0. */
uint64_t fuzz_random(uint64_t *state, uint64_t count);

/* For a file whose parts refer to each other by offset. Rarely, it is cut short. */
size_t fuzz_mutate_in_place(uint8_t *bytes, size_t size, unsigned seed);

/* A word that is near `word`, or at the edge of a type's range. */
uint64_t fuzz_mutate_word(uint64_t *state, uint64_t word);
