#include "base/hash.h"

#include <sys/auxv.h>
#include <xxhash.h>

enum {
    RANDOM_SIZE = 16 /* what the kernel gives each program */
};

uint64_t pv_hash_secret(void)
{
    return XXH3_64bits((const void *)getauxval(AT_RANDOM), RANDOM_SIZE);
}

uint64_t pv_hash_bytes(const void *bytes, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, size, seed);
}
