#include "native/symbolize/symbolizer.h"

#include "base/alloc.h"
#include "base/map.h"
#include "native/module_internal.h"
#include "native/symbolize/symbolizer_thread.h"

enum {
    /* Modules that only this cache holds: the libraries that short-lived programs share. */
    IDLE_LIMIT = 32,
    /* For one module, at some 200 bytes each. Past it, its answers are forgotten. */
    ANSWER_LIMIT = 128 << 10,
    /* The table of modules, and this cache. */
    IDLE_HOLDERS = 2,
};

struct cached_module {
    struct pv_module *module; /* held */
    struct pv_module_symbolizer *module_symbolizer;
    struct pv_map answers; /* a NULL value is pending */
    size_t pending;
    uint64_t last_use;
};

struct pv_symbolizer {
    struct pv_symbolizer_thread *worker;
    struct pv_map by_module_id;
    struct pv_symbolize_jobs done;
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

static void forget_answers(struct cached_module *cached)
{
    size_t position = 0;
    for (const struct pv_map_entry *entry; (entry = pv_map_next(&cached->answers, &position));)
        free((void *)(uintptr_t)entry->value);
    pv_map_release(&cached->answers);
}

static void free_cached(struct cached_module *cached,
                        struct pv_module_symbolizer *module_symbolizer)
{
    if (module_symbolizer)
        pv_module_symbolizer_free(module_symbolizer);
    forget_answers(cached);
    pv_module_drop(cached->module);
    free(cached);
}

static void accept_done(struct pv_symbolizer *symbolizer)
{
    PV_EACH (job, &symbolizer->done.list) {
        struct cached_module *cached = job->owner;
        if (job->frees_module_symbolizer) {
            free_cached(cached, job->module_symbolizer);
        } else {
            pv_map_set_pointer(&cached->answers, key_of(job->address, job->detail), job->name);
            cached->pending--;
        }
    }
}

static void collect(struct pv_symbolizer *symbolizer)
{
    pv_symbolizer_thread_collect(symbolizer->worker, &symbolizer->done);
    accept_done(symbolizer);
}

static struct cached_module *next_cached(const struct pv_symbolizer *symbolizer, size_t *position)
{
    const struct pv_map_entry *entry = pv_map_next(&symbolizer->by_module_id, position);
    return entry ? (struct cached_module *)(uintptr_t)entry->value : NULL;
}

void pv_symbolizer_free(struct pv_symbolizer *symbolizer)
{
    if (symbolizer->worker && !pv_symbolizer_thread_stop(symbolizer->worker, &symbolizer->done))
        return;
    accept_done(symbolizer);
    size_t position = 0;
    for (struct cached_module *cached; (cached = next_cached(symbolizer, &position));)
        free_cached(cached, cached->module_symbolizer);
    pv_map_release(&symbolizer->by_module_id);
    PV_ARRAY_RELEASE(&symbolizer->done.list);
    free(symbolizer);
}

/* The idle module that was used longest ago, if there are more than `limit`. */
static struct cached_module *find_surplus(const struct pv_symbolizer *symbolizer, size_t limit)
{
    struct cached_module *oldest = NULL;
    size_t idle = 0, position = 0;
    for (struct cached_module *cached; (cached = next_cached(symbolizer, &position));) {
        if (cached->module->holders > IDLE_HOLDERS)
            continue;
        idle++;
        if (!oldest || cached->last_use < oldest->last_use)
            oldest = cached;
    }
    return idle > limit ? oldest : NULL;
}

static void drop_surplus(struct pv_symbolizer *symbolizer, size_t limit)
{
    for (struct cached_module *surplus; (surplus = find_surplus(symbolizer, limit));) {
        pv_map_remove(&symbolizer->by_module_id, surplus->module->id);
        pv_symbolizer_thread_add(
            symbolizer->worker,
            (struct pv_symbolize_job){.module_symbolizer = surplus->module_symbolizer,
                                      .frees_module_symbolizer = true,
                                      .owner = surplus});
    }
}

void pv_symbolizer_drop_idle(struct pv_symbolizer *symbolizer)
{
    if (!symbolizer->worker)
        return;
    collect(symbolizer);
    drop_surplus(symbolizer, 0);
}

static struct cached_module *add_module(struct pv_symbolizer *symbolizer, struct pv_module *module)
{
    drop_surplus(symbolizer, IDLE_LIMIT);
    struct cached_module *cached = PV_NEW(struct cached_module);
    cached->module = module;
    pv_module_hold(module);
    cached->module_symbolizer = pv_module_symbolizer_new(module);
    pv_map_set_pointer(&symbolizer->by_module_id, module->id, cached);
    return cached;
}

const struct pv_symbolized *pv_symbolizer_find(struct pv_symbolizer *symbolizer,
                                               struct pv_module *module, uint64_t address,
                                               enum pv_symbolize_detail detail)
{
    if (!symbolizer->worker)
        symbolizer->worker = pv_symbolizer_thread_start();
    collect(symbolizer);
    struct cached_module *cached = pv_map_pointer(&symbolizer->by_module_id, module->id);
    if (!cached)
        cached = add_module(symbolizer, module);
    cached->last_use = ++symbolizer->clock;
    const uint64_t *answer = pv_map_find(&cached->answers, key_of(address, detail));
    if (answer)
        return (const struct pv_symbolized *)(uintptr_t)*answer;

    if (cached->answers.count >= ANSWER_LIMIT && cached->pending == 0)
        forget_answers(cached);
    pv_map_set_pointer(&cached->answers, key_of(address, detail), NULL);
    cached->pending++;
    pv_symbolizer_thread_add(symbolizer->worker, (struct pv_symbolize_job){
                                                     .module_symbolizer = cached->module_symbolizer,
                                                     .address = address,
                                                     .detail = detail,
                                                     .owner = cached});
    return NULL;
}

bool pv_symbolizer_wait(struct pv_symbolizer *symbolizer, int64_t deadline)
{
    if (!symbolizer->worker)
        return true;
    bool is_idle = pv_symbolizer_thread_wait(symbolizer->worker, deadline);
    collect(symbolizer);
    return is_idle;
}
