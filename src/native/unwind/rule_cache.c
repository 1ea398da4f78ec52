#include "native/unwind/rule_cache.h"

#include "base/alloc.h"
#include "base/intern.h"
#include "native/code/code.h"
#include "native/dwarf/cfi.h"
#include "native/symbolize/go_table.h"

enum {
    SITE_LIMIT = 96 << 10, /* fills a table of 2 MB, which then starts afresh */
    RULE_LIMIT = 16 << 10, /* large programs have about a thousand different ones */
    /* Instructions looked at for one address: the largest kernels of OpenBLAS, in a few ms. */
    CODE_BUDGET = 50000,
};

struct pv_rule_cache {
    const struct pv_module *module;
    struct pv_fde_finder finder;
    struct pv_go_table go;
    struct pv_map by_key;
    struct pv_intern rules;
};

/* A pv_cached_rule, packed into one value of the table. */
union packed_entry {
    uint64_t word;
    struct {
        uint32_t past_function; /* pc less the FDE's start, plus 1; or 0 */
        uint16_t rule;          /* its id plus 1, or 0 */
        bool can_be_returned_to;
    };
};

struct pv_rule_cache *pv_rule_cache_new(const struct pv_module *module)
{
    struct pv_rule_cache *cache = PV_NEW(struct pv_rule_cache);
    cache->module = module;
    return cache;
}

void pv_rule_cache_free(struct pv_rule_cache *cache)
{
    pv_fde_finder_release(&cache->finder);
    pv_map_release(&cache->by_key);
    pv_intern_release(&cache->rules);
    free(cache);
}

struct query {
    uint64_t pc;
    bool is_caller;
    const struct pv_fde *fde; /* may be NULL */
    struct pv_machine_code code;
};

static bool by_cfi(struct query *query, struct pv_rule *rule)
{
    if (query->fde && pv_cfi_rule(query->fde, query->pc - query->is_caller, rule))
        return true;
    *rule = (struct pv_rule){0};
    return false;
}

static bool by_exit(struct query *query, struct pv_rule *rule)
{
    query->code.budget = CODE_BUDGET;
    return pv_code_exit_rule(&query->code, query->pc, query->is_caller, rule);
}

static bool by_entry(struct query *query, struct pv_rule *rule)
{
    query->code.budget = CODE_BUDGET;
    if (!query->fde)
        return pv_code_prologue_rule(&query->code, query->pc, query->is_caller, rule);
    return pv_code_entry_rule(&query->code, query->fde->start, query->fde->end, query->pc,
                              query->is_caller, rule);
}

static bool by_default(struct query *query, struct pv_rule *rule)
{
    /* Before Linux 5.8, the CFI of aarch64's trampoline leaves out the interrupted frame. */
    if (pv_code_signal_rule(&query->code, query->pc, rule))
        return true;
    if (by_cfi(query, rule)) {
        /* An FDE without instructions says that sp never moves, which in assembly is often false,
         * and then a stale return address on the stack would pass for the caller. */
        struct pv_rule shown = {0};
        if (!query->fde->has_instructions && !rule->is_root && by_exit(query, &shown))
            *rule = shown;
        return true;
    }
    return by_exit(query, rule) ||
           (query->is_caller && pv_code_root_rule(&query->code, query->pc, rule));
}

static uint16_t keep(struct pv_rule_cache *cache, struct pv_rule *rule)
{
    if (pv_intern_count(&cache->rules) >= RULE_LIMIT)
        return 0;
    size_t size =
        offsetof(struct pv_rule, operations) + rule->operation_count * sizeof(*rule->operations);
    return (uint16_t)(pv_intern_add(&cache->rules, rule, size) + 1);
}

/* Go's table is exact, so nothing is guessed where it gives no rule. Its runtime makes up return
 * addresses that follow no call. */
static union packed_entry derive_go(struct pv_rule_cache *cache,
                                    const struct pv_go_function *function, uint64_t pc,
                                    bool is_caller)
{
    union packed_entry entry = {.past_function = (uint32_t)(pc - function->start + 1),
                                .can_be_returned_to = is_caller};
    struct pv_rule rule = {.is_root = function->is_root};
    int32_t size = pv_go_table_frame_size(&cache->go, function, pc - is_caller);
    if (!rule.is_root && (size < 0 || function->switches_stacks))
        return entry;
    if (!rule.is_root)
        pv_code_sized_frame_rule(size, &rule);
    entry.rule = keep(cache, &rule);
    return entry;
}

static union packed_entry derive(struct pv_rule_cache *cache, uint64_t pc, bool is_caller,
                                 enum pv_rule_source source)
{
    static bool (*const sources[PV_RULE_SOURCE_COUNT])(struct query *, struct pv_rule *) = {
        [PV_RULE_BY_DEFAULT] = by_default,
        [PV_RULE_BY_EXIT] = by_exit,
        [PV_RULE_BY_ENTRY] = by_entry};
    struct pv_go_function function;
    if (pv_go_table_find(&cache->go, cache->module->elf, pc - is_caller, &function))
        return derive_go(cache, &function, pc, is_caller);
    struct query query = {.pc = pc, .is_caller = is_caller, .code.elf = cache->module->elf};
    union packed_entry entry = {0};
    PV_AUTO(pv_fde) fde = {0};
    if (pv_fde_find(&cache->finder, cache->module, pc - is_caller, &fde)) {
        query.fde = &fde;
        entry.past_function = (uint32_t)(pc - fde.start + 1);
    }
    struct pv_rule rule = {0};
    if (sources[source](&query, &rule))
        entry.rule = keep(cache, &rule);
    entry.can_be_returned_to =
        is_caller && (rule.is_signal_return || pv_code_follows_call(&query.code, pc));
    return entry;
}

struct pv_cached_rule pv_rule_cache_find(struct pv_rule_cache *cache, uint64_t pc, bool is_caller,
                                         enum pv_rule_source source)
{
    uint64_t key = (pc * PV_RULE_SOURCE_COUNT + source) * 2 + is_caller;
    const uint64_t *known = pv_map_find(&cache->by_key, key);
    union packed_entry entry;
    if (known) {
        entry.word = *known;
    } else {
        if (cache->by_key.count >= SITE_LIMIT)
            pv_map_clear(&cache->by_key);
        entry = derive(cache, pc, is_caller, source);
        *pv_map_slot(&cache->by_key, key) = entry.word;
    }
    return (struct pv_cached_rule){
        .rule = entry.rule ? pv_intern_bytes(&cache->rules, entry.rule - 1U) : NULL,
        .function = entry.past_function ? pc + 1 - entry.past_function : 0,
        .can_be_returned_to = entry.can_be_returned_to,
    };
}
