#include "source/quota.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "host/cgroups.h"

/* A cgroup may be removed as soon as its program has ended. */
#define READING_GAP (250 * PV_MILLISECOND)
/* A process is mostly put into its cgroup as it starts, so it is looked at less as it ages. */
#define LONGEST_SEARCH_GAP (10 * PV_SECOND)

enum {
    CGROUP_LIMIT = 256, /* that have a quota */
    MEMBERSHIP_LIMIT = 4096,
    FILE_LIMIT = 4096,
};

struct cgroup {
    char *directory;
    struct pv_quota_use at_start;
};

struct quota {
    struct pv_source source;
    struct pv_capture_sink sink;
    struct pv_map searches_due; /* by a target's id */
    struct pv_map memberships;  /* hashes of those that were searched */
    PV_ARRAY(struct cgroup) cgroups;
    uint64_t most_throttled;
    int64_t reading_due;
};

static bool read_file(const char *directory, const char *name, struct pv_text *text)
{
    PV_AUTO_FREE char *path = pv_sprintf("%s/%s", directory, name);
    return pv_procfs_read(AT_FDCWD, path, FILE_LIMIT, text);
}

/* Reads up to two numbers. "max" and "-1" are none. */
static void read_numbers(const char *directory, const char *name, uint64_t *first, uint64_t *second)
{
    PV_AUTO(pv_text) text = {0};
    read_file(directory, name, &text);
    struct pv_cursor numbers = pv_procfs_cursor(&text);
    if (pv_cursor_number(&numbers, 10, first) && second)
        pv_cursor_number(&numbers, 10, second);
}

/* False if it has no quota. */
static bool read_use(const char *directory, struct pv_quota_use *use)
{
    uint64_t quota = 0, period = 0;
    read_numbers(directory, "cpu.max", &quota, &period);
    if (!quota)
        read_numbers(directory, "cpu.cfs_quota_us", &quota, NULL);
    if (quota && !period)
        read_numbers(directory, "cpu.cfs_period_us", &period, NULL);
    PV_AUTO(pv_text) stat = {0};
    if (!period || !read_file(directory, "cpu.stat", &stat))
        return false;
    use->millicpus = (PV_MIN(quota, UINT64_MAX / 2000) * 1000 + period / 2) / period;
    return pv_procfs_number(pv_procfs_cursor(&stat), "nr_periods", 10, &use->periods) &&
           pv_procfs_number(pv_procfs_cursor(&stat), "nr_throttled", 10, &use->throttled_periods);
}

static void add_if_limited(void *context, const char *directory)
{
    struct quota *self = context;
    PV_EACH (known, &self->cgroups)
        if (strcmp(known->directory, directory) == 0)
            return;
    struct pv_quota_use use;
    if (self->cgroups.count < CGROUP_LIMIT && read_use(directory, &use))
        PV_PUSH(&self->cgroups, (struct cgroup){pv_strdup(directory), use});
}

static void visit(struct pv_source *source, struct pv_target *target, const struct pv_step *step)
{
    struct quota *self = (struct quota *)source;
    uint64_t *due = pv_map_slot(&self->searches_due, target->id);
    if (step->time < (int64_t)*due)
        return;
    int64_t age = step->time - target->image_seen_at;
    *due = (uint64_t)(step->time + PV_MIN(PV_MAX(age, READING_GAP), LONGEST_SEARCH_GAP));
    PV_AUTO(pv_text) text = {0};
    if (!pv_process_read_entry(target->process, "cgroup", PV_CGROUPS_LIMIT, &text))
        return;
    /* A quota can be set at any time, so each membership is searched again now and then. */
    uint64_t *searched_at = pv_map_slot(
        &self->memberships, pv_hash_bytes(pv_text_string(&text), pv_text_length(&text), 0));
    if (*searched_at && step->time - (int64_t)*searched_at < LONGEST_SEARCH_GAP)
        return;
    *searched_at = (uint64_t)step->time;
    if (self->memberships.count > MEMBERSHIP_LIMIT)
        pv_map_clear(&self->memberships);
    pv_cgroups_visit(pv_procfs_cursor(&text), "cpu", add_if_limited, self);
}

static void finish(struct pv_source *source, int64_t time)
{
    struct quota *self = (struct quota *)source;
    self->reading_due = time + READING_GAP;
    PV_EACH (cgroup, &self->cgroups) {
        struct pv_quota_use use;
        /* A cgroup that is made anew counts from 0. */
        if (!read_use(cgroup->directory, &use) || use.periods < cgroup->at_start.periods ||
            use.throttled_periods <
                cgroup->at_start.throttled_periods + PV_MAX(self->most_throttled, 1U))
            continue;
        use.periods -= cgroup->at_start.periods;
        self->most_throttled = use.throttled_periods -= cgroup->at_start.throttled_periods;
        self->sink.deliver(self->sink.context,
                           &(struct pv_capture){PV_CAPTURE_QUOTA, .quota = &use});
    }
}

static void end(struct pv_source *source, const struct pv_step *step)
{
    if (step->time >= ((struct quota *)source)->reading_due)
        finish(source, step->time);
}

static void forget(struct pv_source *source, struct pv_target *target)
{
    pv_map_remove(&((struct quota *)source)->searches_due, target->id);
}

static void free_source(struct pv_source *source)
{
    struct quota *self = (struct quota *)source;
    PV_EACH (cgroup, &self->cgroups)
        free(cgroup->directory);
    PV_ARRAY_RELEASE(&self->cgroups);
    pv_map_release(&self->searches_due);
    pv_map_release(&self->memberships);
    free(self);
}

struct pv_source *pv_quota_source_new(const struct pv_source_options *options)
{
    static const struct pv_source_kind kind = {
        .visit = visit, .end = end, .forget = forget, .finish = finish, .free = free_source};
    struct quota *self = PV_NEW(struct quota);
    *self = (struct quota){pv_source_of_kind(&kind), .sink = options->sink};
    return &self->source;
}
