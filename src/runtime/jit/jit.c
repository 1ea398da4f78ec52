#include "runtime/jit.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "runtime/jit/index.h"
#include "runtime/jit/writer.h"
#include "target/fs/files.h"

/* The stacks of one tick share an update. */
#define UPDATE_GAP (200 * PV_MICROSECOND)
/* Files are looked for again after a tenth of the time so far, within these bounds. */
#define SEARCH_SPACING 10
#define SHORTEST_SEARCH_GAP (10 * PV_MILLISECOND)
#define LONGEST_SEARCH_GAP PV_SECOND
#define SETTLED_SEARCH_GAP (10 * PV_SECOND) /* while there is a map */
/* Reading may take one part in this many of the time, and this much at once. */
#define READING_SHARE 50
#define READING_BURST (2 * PV_SECOND)
/* But an update may always take about what its stack did, so that none can starve the others. */
#define READING_FLOOR (100 * PV_MICROSECOND)

enum {
    /* 32 MB, for all who share a budget. */
    RANGE_LIMIT = 2 << 20,
    /* What a file may keep however much others have taken: a small program's. */
    RANGE_FLOOR = 8 << 10,
};

enum source {
    PERF_MAP, /* first, as a jitdump's writer holds back its newest names */
    JITDUMP,
    SOURCE_COUNT,
};

static const struct pv_jit_format formats[SOURCE_COUNT] = {
    [PERF_MAP] = {pv_perf_map_parse, .has_lines = true},
    [JITDUMP] = {pv_jitdump_parse, .has_moves = true},
};

struct pv_jit {
    struct pv_address_space *space;
    const struct pv_runtimes *runtimes;
    struct pv_jit_index indexes[SOURCE_COUNT];
    struct pv_jit_budget *budget, own_budget;
    int64_t first_search, last_search, next_update;
    const char *doubt; /* the last reason to pass over a file */
    struct pv_text name;
};

/* NULL if no runtime of the process is known to compile. */
static const struct pv_runtime_compiler *compiler_of(const struct pv_jit *jit)
{
    const struct pv_runtime *runtime = pv_runtimes_compiler(jit->runtimes);
    return runtime ? runtime->kind->compiler : NULL;
}

struct pv_jit *pv_jit_new(struct pv_address_space *space, const struct pv_runtimes *runtimes)
{
    struct pv_jit *jit = PV_NEW(struct pv_jit);
    jit->space = space;
    jit->runtimes = runtimes;
    jit->budget = &jit->own_budget;
    return jit;
}

void pv_jit_share_budget(struct pv_jit *jit, struct pv_jit_budget *budget)
{
    jit->budget = budget;
}

static void close_source(struct pv_jit *jit, enum source source)
{
    jit->budget->ranges -= jit->indexes[source].ranges.all.count;
    pv_jit_index_release(&jit->indexes[source]);
}

void pv_jit_free(struct pv_jit *jit)
{
    for (int source = 0; source < SOURCE_COUNT; source++)
        close_source(jit, source);
    pv_text_release(&jit->name);
    free(jit);
}

/* Takes `found`. A file that was accepted is kept if it is removed, or if its author changes user.
 */
static void consider(struct pv_jit *jit, enum source source, const struct pv_jit_writer *author,
                     const char *path, struct pv_file found)
{
    PV_AUTO(pv_file) file = found;
    struct pv_jit_index *index = &jit->indexes[source];
    if (!file.is_open || (file.stat.st_ino == index->file.stat.st_ino &&
                          file.stat.st_dev == index->file.stat.st_dev))
        return;
    const char *doubt = pv_jit_writer_check_file(author, &file.stat);
    if (doubt) {
        if (doubt != jit->doubt)
            pv_log_detail("process %d: no names of generated code, as %s %s",
                          pv_address_space_process(jit->space)->pid, path, doubt);
        jit->doubt = doubt;
        return;
    }
    close_source(jit, source);
    pv_jit_index_open(index, &formats[source], &file, path);
    pv_log_detail("process %d: names of generated code from %s",
                  pv_address_space_process(jit->space)->pid, path);
}

static int64_t search_gap(const struct pv_jit *jit)
{
    const struct pv_jit_index *map = &jit->indexes[PERF_MAP];
    if (map->file.is_open && !map->is_removed)
        return SETTLED_SEARCH_GAP;
    int64_t gap = (jit->last_search - jit->first_search) / SEARCH_SPACING;
    return PV_MIN(PV_MAX(gap, SHORTEST_SEARCH_GAP), LONGEST_SEARCH_GAP);
}

static void search(struct pv_jit *jit, int64_t now)
{
    jit->first_search = jit->first_search ?: now;
    jit->last_search = now;
    struct pv_process *process = pv_address_space_process(jit->space);
    struct pv_jit_writer author;
    if ((compiler_of(jit) && compiler_of(jit)->has_stale_map) ||
        !pv_jit_writer_read(process, &author))
        return;
    PV_AUTO_FREE char *path = pv_sprintf("/tmp/perf-%" PRIu64 ".map", author.pid);
    consider(jit, PERF_MAP, &author, path, pv_files_open_no_link(process, path));
    /* It may be anywhere, so its writer maps it as if it were code. */
    PV_AUTO_FREE char *name = pv_sprintf("jit-%" PRIu64 ".dump", author.pid);
    const struct pv_mapping *mark = pv_address_space_mapping_of(jit->space, name);
    if (mark)
        consider(jit, JITDUMP, &author, mark->path, pv_files_open_mapped(process, mark));
}

static void read_source(struct pv_jit *jit, enum source source, int64_t now)
{
    struct pv_jit_index *index = &jit->indexes[source];
    size_t others = jit->budget->ranges - index->ranges.all.count;
    int64_t debt = PV_MAX(jit->budget->paid_until - now, 0) / READING_SHARE;
    struct pv_jit_update_options terms = {
        .range_limit = RANGE_LIMIT - PV_MIN(others, (size_t)RANGE_LIMIT - RANGE_FLOOR),
        .cpu_time = PV_MAX(READING_BURST - debt, READING_FLOOR),
    };
    debt += pv_jit_index_update(index, terms);
    jit->budget->paid_until = now + PV_MIN(debt, READING_BURST) * READING_SHARE;
    jit->budget->ranges = others + index->ranges.all.count;
}

void pv_jit_update(struct pv_jit *jit)
{
    int64_t now = pv_clock_now();
    if (now < jit->next_update)
        return;
    jit->next_update = now + UPDATE_GAP;
    if (!jit->last_search || now - jit->last_search >= search_gap(jit))
        search(jit, now);
    for (int source = 0; source < SOURCE_COUNT; source++)
        read_source(jit, source, now);
}

bool pv_jit_find(const struct pv_jit *jit, const struct pv_native_frame *frame,
                 struct pv_jit_entry *entry)
{
    pv_address address = frame->pc;
    for (const struct pv_jit_index *index = jit->indexes; index < jit->indexes + SOURCE_COUNT;
         index++) {
        uint64_t offset;
        if (pv_jit_index_find(index, address, &offset)) {
            *entry = (struct pv_jit_entry){pv_hash_pair(index->generation, offset), index, address};
            return true;
        }
    }
    return false;
}

bool pv_jit_describe(struct pv_jit *jit, const struct pv_jit_entry *entry, struct pv_jit_name *name)
{
    if (!pv_jit_index_read_name(entry->index, entry->address, &jit->name))
        return false;
    const char *text = pv_text_string(&jit->name);
    *name = (struct pv_jit_name){PV_LANGUAGE_NONE, text, "", "", .line = 0};
    /* CPython's trampolines, one for each Python function. */
    name->is_hidden = pv_after_prefix(text, "py::") != NULL;
    return true;
}

struct pv_error *pv_jit_lack(const struct pv_jit *jit)
{
    const struct pv_runtime *runtime = pv_runtimes_compiler(jit->runtimes);
    if (!runtime || runtime->hook.begin)
        return NULL;
    return pv_error_remedy(pv_error_new(PV_UNSUPPORTED, "process %d (%s) %s",
                                        pv_address_space_process(jit->space)->pid, runtime->title,
                                        compiler_of(jit)->lack),
                           "%s", compiler_of(jit)->remedy);
}
