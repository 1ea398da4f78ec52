#include "target/memory/address_set.h"

#include "base/alloc.h"

enum {
    WORD_BITS = 64,
    REGION_WORDS = 1024,
    REGION_BITS = REGION_WORDS * WORD_BITS,
    REGION_SIZE = REGION_BITS * PV_ADDRESS_SET_ALIGNMENT,
};

struct pv_address_region {
    pv_address start;
    uint64_t words[REGION_WORDS];
    uint32_t numbers[REGION_WORDS]; /* of each word's first address */
};

static struct pv_address_region *region_of(struct pv_address_set *set, pv_address address)
{
    pv_address start = address - address % REGION_SIZE;
    if (set->last && set->last->start == start)
        return set->last;
    struct pv_address_region *region = pv_map_pointer(&set->by_start, start);
    set->last = region ?: set->last;
    return region;
}

static size_t word_of(pv_address address)
{
    return address / PV_ADDRESS_SET_ALIGNMENT / WORD_BITS % REGION_WORDS;
}

static uint64_t bit_of(pv_address address)
{
    return UINT64_C(1) << (address / PV_ADDRESS_SET_ALIGNMENT % WORD_BITS);
}

bool pv_address_set_has(struct pv_address_set *set, pv_address address)
{
    const struct pv_address_region *region =
        address % PV_ADDRESS_SET_ALIGNMENT ? NULL : region_of(set, address);
    return region && (region->words[word_of(address)] & bit_of(address));
}

bool pv_address_set_add(struct pv_address_set *set, pv_address address)
{
    if (!address || address % PV_ADDRESS_SET_ALIGNMENT || pv_address_set_has(set, address))
        return false;
    struct pv_address_region *region = region_of(set, address);
    if (!region) {
        region = PV_NEW(struct pv_address_region);
        region->start = address - address % REGION_SIZE;
        pv_map_set_pointer(&set->by_start, region->start, region);
        PV_PUSH(&set->regions, region);
    }
    region->words[word_of(address)] |= bit_of(address);
    set->count++;
    return true;
}

static int compare_regions(const void *left, const void *right)
{
    return PV_COMPARE((*(struct pv_address_region *const *)left)->start,
                      (*(struct pv_address_region *const *)right)->start);
}

void pv_address_set_number(struct pv_address_set *set)
{
    PV_SORT(&set->regions, compare_regions);
    uint32_t number = 0;
    PV_EACH (region, &set->regions) {
        for (size_t i = 0; i < REGION_WORDS; i++) {
            (*region)->numbers[i] = number;
            number += (uint32_t)__builtin_popcountll((*region)->words[i]);
        }
    }
}

bool pv_address_set_find(struct pv_address_set *set, pv_address address, uint32_t *number)
{
    if (!pv_address_set_has(set, address))
        return false;
    uint64_t earlier = set->last->words[word_of(address)] & (bit_of(address) - 1);
    *number = set->last->numbers[word_of(address)] + (uint32_t)__builtin_popcountll(earlier);
    return true;
}

pv_address pv_address_set_next(const struct pv_address_set *set, uint64_t *position)
{
    for (uint64_t bit = *position; bit / REGION_BITS < set->regions.count;
         bit += WORD_BITS - bit % WORD_BITS) {
        const struct pv_address_region *region = set->regions.items[bit / REGION_BITS];
        uint64_t rest = region->words[bit / WORD_BITS % REGION_WORDS] >> bit % WORD_BITS;
        if (rest) {
            bit += (uint64_t)__builtin_ctzll(rest);
            *position = bit + 1;
            return region->start + bit % REGION_BITS * PV_ADDRESS_SET_ALIGNMENT;
        }
    }
    return 0;
}

void pv_address_set_release(struct pv_address_set *set)
{
    PV_EACH (region, &set->regions)
        free(*region);
    PV_ARRAY_RELEASE(&set->regions);
    pv_map_release(&set->by_start);
    *set = (struct pv_address_set){0};
}
