#include "native/unwind/sites.h"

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

struct pv_sites {
    const struct pv_module *module;
    struct pv_fde_finder finder;
    struct pv_go_table go;
    struct pv_map by_key;
    struct pv_intern rules;
};

/* A site as one word of the table. */
union packed_site {
    uint64_t word;
    struct {
        uint32_t past_function; /* pc less the FDE's start, plus 1; or 0 */
        uint16_t rule;          /* its id plus 1, or 0 */
        bool can_be_returned_to;
    };
};

struct pv_sites *pv_sites_new(const struct pv_module *module)
{
    struct pv_sites *sites = PV_NEW(struct pv_sites);
    sites->module = module;
    return sites;
}

void pv_sites_free(struct pv_sites *sites)
{
    pv_fde_finder_release(&sites->finder);
    pv_map_release(&sites->by_key);
    pv_intern_release(&sites->rules);
    free(sites);
}

struct question {
    uint64_t pc;
    bool is_caller;
    const struct pv_fde *fde; /* may be NULL */
    struct pv_machine_code code;
};

static bool by_cfi(struct question *asked, struct pv_rule *rule)
{
    if (asked->fde && pv_cfi_rule(asked->fde, asked->pc - asked->is_caller, rule))
        return true;
    *rule = (struct pv_rule){0};
    return false;
}

static bool by_exit(struct question *asked, struct pv_rule *rule)
{
    asked->code.budget = CODE_BUDGET;
    return pv_code_exit_rule(&asked->code, asked->pc, asked->is_caller, rule);
}

static bool by_entry(struct question *asked, struct pv_rule *rule)
{
    asked->code.budget = CODE_BUDGET;
    if (!asked->fde)
        return pv_code_prologue_rule(&asked->code, asked->pc, asked->is_caller, rule);
    return pv_code_entry_rule(&asked->code, asked->fde->start, asked->fde->end, asked->pc,
                              asked->is_caller, rule);
}

static bool by_usual(struct question *asked, struct pv_rule *rule)
{
    /* Before Linux 5.8, the CFI of aarch64's trampoline leaves out the interrupted frame. */
    if (pv_code_signal_rule(&asked->code, asked->pc, rule))
        return true;
    if (by_cfi(asked, rule)) {
        /* An FDE without instructions says that sp never moves, which in assembly is often false,
         * and then a stale return address on the stack would pass for the caller. */
        struct pv_rule shown = {0};
        if (!asked->fde->has_instructions && !rule->is_root && by_exit(asked, &shown))
            *rule = shown;
        return true;
    }
    return by_exit(asked, rule) ||
           (asked->is_caller && pv_code_root_rule(&asked->code, asked->pc, rule));
}

static uint16_t keep(struct pv_sites *sites, struct pv_rule *rule)
{
    if (pv_intern_count(&sites->rules) >= RULE_LIMIT)
        return 0;
    size_t size =
        offsetof(struct pv_rule, operations) + rule->operation_count * sizeof(*rule->operations);
    return (uint16_t)(pv_intern_add(&sites->rules, rule, size) + 1);
}

/* Go's table is exact, so nothing is guessed where it gives no rule. Its runtime makes up return
 * addresses that follow no call. */
static union packed_site study_go(struct pv_sites *sites, const struct pv_go_function *function,
                                  uint64_t pc, bool is_caller)
{
    union packed_site site = {.past_function = (uint32_t)(pc - function->start + 1),
                              .can_be_returned_to = is_caller};
    struct pv_rule rule = {.is_root = function->is_root};
    int32_t size = pv_go_table_frame_size(&sites->go, function, pc - is_caller);
    if (!rule.is_root && (size < 0 || function->switches_stacks))
        return site;
    if (!rule.is_root)
        pv_code_sized_frame_rule(size, &rule);
    site.rule = keep(sites, &rule);
    return site;
}

static union packed_site study(struct pv_sites *sites, uint64_t pc, bool is_caller,
                               enum pv_method method)
{
    static bool (*const methods[PV_METHOD_COUNT])(struct question *, struct pv_rule *) = {
        [PV_METHOD_USUAL] = by_usual, [PV_METHOD_EXIT] = by_exit, [PV_METHOD_ENTRY] = by_entry};
    struct pv_go_function function;
    if (pv_go_table_find(&sites->go, sites->module->elf, pc - is_caller, &function))
        return study_go(sites, &function, pc, is_caller);
    struct question asked = {.pc = pc, .is_caller = is_caller, .code.elf = sites->module->elf};
    union packed_site site = {0};
    PV_AUTO(pv_fde) fde = {0};
    if (pv_fde_find(&sites->finder, sites->module, pc - is_caller, &fde)) {
        asked.fde = &fde;
        site.past_function = (uint32_t)(pc - fde.start + 1);
    }
    struct pv_rule rule = {0};
    if (methods[method](&asked, &rule))
        site.rule = keep(sites, &rule);
    site.can_be_returned_to =
        is_caller && (rule.is_signal_return || pv_code_follows_call(&asked.code, pc));
    return site;
}

struct pv_site pv_sites_find(struct pv_sites *sites, uint64_t pc, bool is_caller,
                             enum pv_method method)
{
    uint64_t key = (pc * PV_METHOD_COUNT + method) * 2 + is_caller;
    const uint64_t *known = pv_map_find(&sites->by_key, key);
    union packed_site site;
    if (known) {
        site.word = *known;
    } else {
        if (sites->by_key.count >= SITE_LIMIT)
            pv_map_clear(&sites->by_key);
        site = study(sites, pc, is_caller, method);
        *pv_map_slot(&sites->by_key, key) = site.word;
    }
    return (struct pv_site){
        .rule = site.rule ? pv_intern_bytes(&sites->rules, site.rule - 1U) : NULL,
        .function = site.past_function ? pc + 1 - site.past_function : 0,
        .can_be_returned_to = site.can_be_returned_to,
    };
}
