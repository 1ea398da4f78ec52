#include "format/dump/reader.h"

#include "base/json_lookup.h"
#include "format/dump/labels.h"
#include "format/dump/read_waits.h"
#include "format/reader.h"

enum {
    ANCESTOR_LIMIT = 32
};

enum key {
    PID,
    HOST,
    SOURCE,
    RANK,
    INHERITS_RANK,
    THREAD_ID,
    THREAD_NAME,
    OS_THREAD_ID,
    ACTIVE,
    OWNS_GIL,
    LABELS,
    BLOCKED_IN,
    BLOCKED_ON,
    WAITS_FOR,
    DEADLOCKED,
    FRAMES,
    GROUP,
    TASKS,
    PROCESS_INFO,
    KEY_COUNT,
};

static const char *const keys[KEY_COUNT] = {
    "pid",          "host",   "source",   "rank",   "inherits_rank", "thread_id",  "thread_name",
    "os_thread_id", "active", "owns_gil", "labels", "blocked_in",    "blocked_on", "waits_for",
    "deadlocked",   "frames", "group",    "tasks",  "process_info"};

struct pv_read_thread {
    struct pv_cursor json;
    struct pv_read_stack stack;
};

struct pv_read_process {
    pv_process_id id;
    uint32_t dump, last_dump; /* that it is from; that had it too */
};

/* Pids repeat among hosts, and among the containers of one. */
struct process_key {
    int32_t pid;
    uint32_t dump; /* 0 if its host is known */
    struct pv_placement placement;
};

/* False, with `id` unchanged, unless it is a pid, a rank or the like. */
static bool read_id(struct pv_cursor value, int32_t *id)
{
    uint64_t number;
    if (!pv_json_lookup_uint(value, &number) || number > INT32_MAX)
        return false;
    *id = (int32_t)number;
    return true;
}

static bool list_thread(struct pv_dump_reader *reader, struct pv_cursor json,
                        struct pv_read_stack stack)
{
    int32_t pid;
    PV_PUSH(&reader->threads, (struct pv_read_thread){json, stack});
    return read_id(pv_json_lookup_member(json, keys[PID]), &pid);
}

/* A group's first member is the thread that stands for it. */
static bool list_threads(struct pv_dump_reader *reader, struct pv_cursor json)
{
    reader->threads.count = 0;
    struct pv_cursor items = pv_json_lookup_items(json), values[GROUP - FRAMES + 1];
    for (struct pv_cursor item; (item = pv_json_lookup_next(&items)).left;) {
        struct pv_read_stack stack;
        if (!pv_json_lookup_members(item, keys + FRAMES, PV_COUNT(values), values) ||
            !pv_dumped_stacks_read(&reader->stacks, values[0], &stack) ||
            !list_thread(reader, item, stack))
            return false;
        struct pv_cursor members = pv_json_lookup_items(values[GROUP - FRAMES]);
        pv_json_lookup_next(&members);
        while ((item = pv_json_lookup_next(&members)).left)
            if (!list_thread(reader, item, (struct pv_read_stack){.id = stack.id}))
                return false;
    }
    return true;
}

static pv_string_id command_in(struct pv_profile *profile, struct pv_cursor info)
{
    return pv_reader_json_string(profile, pv_json_lookup_member(info, "command_line"));
}

/* Returns the parent. These entries have no threads, and are only for showing the line. */
static pv_process_id add_ancestors(struct pv_profile *profile, struct pv_cursor info)
{
    struct pv_profile_process line[ANCESTOR_LIMIT];
    size_t count = 0;
    for (int32_t pid; count < ANCESTOR_LIMIT; count++) {
        info = pv_json_lookup_member(info, "parent");
        if (!read_id(pv_json_lookup_member(info, keys[PID]), &pid))
            break;
        line[count] = (struct pv_profile_process){pid, .command = command_in(profile, info)};
    }
    pv_process_id parent = PV_NO_PROCESS;
    while (count--) {
        line[count].parent = parent;
        parent = pv_profile_add_process(profile, line[count]);
    }
    return parent;
}

static struct process_key key_of(struct pv_dump_reader *reader, const struct pv_cursor *values,
                                 const char *source)
{
    struct pv_profile *profile = reader->stacks.profile;
    struct process_key key = {0};
    struct pv_placement *placement = &key.placement;
    read_id(values[PID], &key.pid);
    placement->host = pv_reader_json_string(profile, values[HOST]);
    placement->has_rank = read_id(values[RANK], &placement->rank);
    placement->inherits_rank = pv_json_lookup_is_true(values[INHERITS_RANK]);
    if (!placement->host) {
        placement->source = pv_reader_json_string(profile, values[SOURCE])
                                ?: pv_profile_add_string(profile, source);
        key.dump = reader->dumps;
    }
    return key;
}

/* PV_NO_PROCESS if an earlier dump had it. */
static pv_process_id enter_process(struct pv_dump_reader *reader, const struct pv_cursor *values,
                                   const char *source)
{
    struct pv_profile *profile = reader->stacks.profile;
    struct process_key key = key_of(reader, values, source);
    uint32_t index = pv_intern_add(&reader->process_keys, &key, sizeof(key));
    if (index == reader->processes.count) {
        struct pv_profile_process process = {key.pid, add_ancestors(profile, values[PROCESS_INFO]),
                                             command_in(profile, values[PROCESS_INFO]),
                                             .placement = key.placement};
        reader->has_ancestry |= process.command != 0;
        PV_PUSH(&reader->processes,
                (struct pv_read_process){pv_profile_add_process(profile, process), reader->dumps,
                                         reader->dumps});
    }
    struct pv_read_process *known = &reader->processes.items[index];
    reader->repeats += known->last_dump != reader->dumps;
    known->last_dump = reader->dumps;
    return known->dump == reader->dumps ? known->id : PV_NO_PROCESS;
}

static void add_thread(struct pv_dump_reader *reader, const struct pv_read_thread *read,
                       const char *source)
{
    struct pv_profile *profile = reader->stacks.profile;
    struct pv_cursor values[KEY_COUNT];
    pv_json_lookup_members(read->json, keys, KEY_COUNT, values);
    struct pv_profile_thread thread = {enter_process(reader, values, source),
                                       .locals = read->stack.locals};
    if (thread.process == PV_NO_PROCESS)
        return;
    read_id(values[OS_THREAD_ID], &thread.tid);
    pv_json_lookup_uint(values[THREAD_ID], &thread.runtime_id);
    thread.name = pv_reader_json_string(profile, values[THREAD_NAME]);
    thread.blocked_in = pv_reader_json_string(profile, values[BLOCKED_IN]);
    thread.blocked_on = pv_reader_json_string(profile, values[BLOCKED_ON]);
    thread.wait = pv_wait_read(profile, values[WAITS_FOR], values[DEADLOCKED]);
    struct pv_sample sample = {
        .thread = pv_profile_add_thread(profile, thread),
        .stack = read->stack.id,
        .state = (pv_json_lookup_is_true(values[ACTIVE]) ? PV_SAMPLE_ACTIVE : 0) |
                 (pv_json_lookup_is_true(values[OWNS_GIL]) ? PV_SAMPLE_HOLDS_GIL : 0),
        .weight = 1,
        .labels = pv_dump_read_labels(profile, values[LABELS]),
    };
    pv_profile_add_sample(profile, &sample);
    reader->has_tasks |= values[TASKS].left != 0;
    pv_dumped_stacks_add_tasks(&reader->stacks, values[TASKS], sample.thread);
}

bool pv_dump_reader_add(struct pv_dump_reader *reader, struct pv_cursor json, const char *source)
{
    if (!list_threads(reader, json))
        return false;
    reader->dumps++;
    pv_thread_id first = (pv_thread_id)reader->stacks.profile->threads.count;
    PV_EACH (thread, &reader->threads)
        add_thread(reader, thread, source);
    pv_waits_find_owners(reader->stacks.profile, first);
    return true;
}

static int compare_samples(const void *left, const void *right, void *context)
{
    const struct pv_profile *profile = context;
    const struct pv_timeline_row *a = left, *b = right;
    const struct pv_profile_process *processes = profile->processes.items;
    struct pv_placement x = processes[profile->threads.items[a->thread].process].placement;
    struct pv_placement y = processes[profile->threads.items[b->thread].process].placement;
    return PV_COMPARE(x.has_rank, y.has_rank)
               ?: PV_COMPARE(x.rank, y.rank)
               ?: pv_profile_compare_threads(left, right, context) ?: PV_COMPARE(b->thread, a->thread);
}

void pv_dump_reader_finish(struct pv_dump_reader *reader)
{
    struct pv_profile *profile = reader->stacks.profile;
    if (profile->timeline.count)
        qsort_r(profile->timeline.items, profile->timeline.count, sizeof(struct pv_timeline_row),
                compare_samples, profile);
}

void pv_dump_reader_release(struct pv_dump_reader *reader)
{
    pv_dumped_stacks_release(&reader->stacks);
    pv_intern_release(&reader->process_keys);
    PV_ARRAY_RELEASE(&reader->processes);
    PV_ARRAY_RELEASE(&reader->threads);
}
