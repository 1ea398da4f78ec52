/* The library that churning.py loads and unloads. */
#include <stdint.h>

/* Returns the sum of the numbers below `count`. */
uint64_t add_up(uint64_t count)
{
    volatile uint64_t sum = 0;
    for (uint64_t i = 0; i < count; i++)
        sum += i;
    return sum;
}
