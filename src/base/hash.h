/* Hash functions for tables and fingerprints. None is cryptographic, and no result is written to a
 * file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Spreads the bits of a word; different words give different results. */
static inline uint64_t pv_hash_word(uint64_t word)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    word = (word ^ word >> 32) * golden_ratio;
    return word ^ word >> 29;
}

static inline uint64_t pv_hash_pair(uint64_t first, uint64_t second)
{
    return pv_hash_word(pv_hash_word(first) + second);
}

/* A random number that stays the same while pitviper runs. Use it as the seed where a hash stands
 * in for its input, so that a target cannot forge a collision with another process's. */
uint64_t pv_hash_secret(void);

/* Passing one result as the next `seed` hashes several pieces together. */
uint64_t pv_hash_bytes(const void *bytes, size_t size, uint64_t seed);
