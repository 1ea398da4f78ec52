#include "native/symbolize/symbolizer.h"

#include "base/alloc.h"
#include "base/map.h"
#include "native/module_file.h"
#include "native/symbolize/name_worker.h"

enum {
    /* Modules that only this cache holds: the libraries that short-lived programs share. */
    IDLE_LIMIT = 32,
    /* For one module, at some 200 bytes each. Past it, its answers are forgotten. */
    ANSWER_LIMIT = 128 << 10,
    /* The table of modules, and this cache. */
    IDLE_HOLDERS = 2,
};

struct named_module {
    struct pv_module *module; /* held */
    struct pv_module_symbolizer *namer;
    struct pv_map answers; /* a NULL value is pending */
    size_t pending;
    uint64_t last_use;
};

struct pv_symbolizer {
    struct pv_name_worker *worker;
    struct pv_map by_module_id;
    struct pv_name_jobs done;
    uint64_t clock; /* counts lookups */
};

struct pv_symbolizer *pv_symbolizer_new(void)
{
    return PV_NEW(struct pv_symbolizer);
}

static uint64_t key_of(uint64_t address, enum pv_symbolize_detail detail)
{
    return address * 2 + (detail == PV_SYMBOLIZE_SOURCE);
}

static void forget_answers(struct named_module *named)
{
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&named->answers, &position));)
        free((void *)(uintptr_t)entry->value);
    pv_map_release(&named->answers);
}

static void named_free(struct named_module *named, struct pv_module_symbolizer *namer)
{
    if (namer)
        pv_module_symbolizer_free(namer);
    forget_answers(named);
    pv_module_drop(named->module);
    free(named);
}

static void accept_done(struct pv_symbolizer *names)
{
    PV_EACH (job, &names->done.list) {
        struct named_module *named = job->owner;
        if (job->frees_namer) {
            named_free(named, job->namer);
        } else {
            pv_map_set_pointer(&named->answers, key_of(job->address, job->detail), job->name);
            named->pending--;
        }
    }
}

static void collect(struct pv_symbolizer *names)
{
    pv_name_worker_collect(names->worker, &names->done);
    accept_done(names);
}

static struct named_module *next_named(const struct pv_symbolizer *names, size_t *position)
{
    const struct pv_map_entry *entry = pv_map_next(&names->by_module_id, position);
    return entry ? (struct named_module *)(uintptr_t)entry->value : NULL;
}

void pv_symbolizer_free(struct pv_symbolizer *names)
{
    if (names->worker && !pv_name_worker_stop(names->worker, &names->done))
        return;
    accept_done(names);
    size_t position = 0;
    for (struct named_module *named; (named = next_named(names, &position));)
        named_free(named, named->namer);
    pv_map_release(&names->by_module_id);
    PV_ARRAY_RELEASE(&names->done.list);
    free(names);
}

/* The idle module that was used longest ago, if there are more than `limit`. */
static struct named_module *find_surplus(const struct pv_symbolizer *names, size_t limit)
{
    struct named_module *oldest = NULL;
    size_t idle = 0, position = 0;
    for (struct named_module *named; (named = next_named(names, &position));) {
        if (named->module->holders > IDLE_HOLDERS)
            continue;
        idle++;
        if (!oldest || named->last_use < oldest->last_use)
            oldest = named;
    }
    return idle > limit ? oldest : NULL;
}

static void drop_surplus(struct pv_symbolizer *names, size_t limit)
{
    for (struct named_module *surplus; (surplus = find_surplus(names, limit));) {
        pv_map_remove(&names->by_module_id, surplus->module->id);
        pv_name_worker_add(
            names->worker,
            (struct pv_name_job){.namer = surplus->namer, .frees_namer = true, .owner = surplus});
    }
}

void pv_symbolizer_drop_idle(struct pv_symbolizer *names)
{
    if (!names->worker)
        return;
    collect(names);
    drop_surplus(names, 0);
}

static struct named_module *add_module(struct pv_symbolizer *names, struct pv_module *module)
{
    drop_surplus(names, IDLE_LIMIT);
    struct named_module *named = PV_NEW(struct named_module);
    named->module = module;
    pv_module_hold(module);
    named->namer = pv_module_symbolizer_new(module);
    pv_map_set_pointer(&names->by_module_id, module->id, named);
    return named;
}

const struct pv_symbolized *pv_symbolizer_find(struct pv_symbolizer *names,
                                               struct pv_module *module, uint64_t address,
                                               enum pv_symbolize_detail detail)
{
    if (!names->worker)
        names->worker = pv_name_worker_start();
    collect(names);
    struct named_module *named = pv_map_pointer(&names->by_module_id, module->id);
    if (!named)
        named = add_module(names, module);
    named->last_use = ++names->clock;
    const uint64_t *answer = pv_map_find(&named->answers, key_of(address, detail));
    if (answer)
        return (const struct pv_symbolized *)(uintptr_t)*answer;

    if (named->answers.count >= ANSWER_LIMIT && named->pending == 0)
        forget_answers(named);
    pv_map_set_pointer(&named->answers, key_of(address, detail), NULL);
    named->pending++;
    pv_name_worker_add(names->worker, (struct pv_name_job){.namer = named->namer,
                                                           .address = address,
                                                           .detail = detail,
                                                           .owner = named});
    return NULL;
}

bool pv_symbolizer_wait(struct pv_symbolizer *names, int64_t deadline)
{
    if (!names->worker)
        return true;
    bool is_idle = pv_name_worker_wait(names->worker, deadline);
    collect(names);
    return is_idle;
}
