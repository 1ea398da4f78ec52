#include "format/complete_example.h"

#include <string.h>

#include "profile/model/labels.h"
#include "profile/model/values.h"
#include "unit.h"

#define STRING(text) pv_profile_add_string(profile, text)

/* One call to a statement, as the order of an initializer's calls would decide the ids. */
static void add_threads(struct pv_profile *profile)
{
    struct pv_profile_process process = {.pid = 100, .parent = PV_NO_PROCESS};
    process.command = STRING("python shop.py");
    process.executable = STRING("/opt/python/bin/python");
    process.runtime = STRING("Python v3.12.1");
    process.tags[PV_TAG_NAME] = STRING("python");
    process.tags[PV_TAG_APPLICATION] = STRING("shop");
    process.tags[PV_TAG_CONTAINER_ID] = STRING("0123456789ab");
    process.tags[PV_TAG_CONTAINER_NAME] = STRING("web");
    process.tags[PV_TAG_POD] = STRING("web-1");
    process.tags[PV_TAG_POD_NAMESPACE] = STRING("default");
    pv_profile_add_process(profile, process);
    pv_profile_add_process(profile, (struct pv_profile_process){.pid = 4194304, .parent = 0});

    struct pv_profile_thread thread = {.process = 0, .tid = 100, .runtime_id = UINT64_MAX - 1};
    thread.name = STRING("MainThread \xff\n蛇");
    thread.blocked_in = STRING("read");
    thread.blocked_on = STRING("/dev/null");
    pv_profile_add_thread(profile, thread);
    pv_profile_add_thread(profile, (struct pv_profile_thread){.process = 1, .tid = 4194304});
}

static pv_stack_id add_stacks(struct pv_profile *profile)
{
    struct pv_frame python = {.line = 2, .first_line = 1, .is_entry = 1};
    python.name = STRING("checkout");
    python.file = STRING("/srv/shop.py");
    python.short_file = STRING("shop.py");
    struct pv_frame native = {.line = -1, .kind = PV_FRAME_NATIVE};
    native.name = STRING("deflate");
    native.module = STRING("/lib/libz.so.1");
    native.build_id = STRING("c0ffee");
    struct pv_frame kernel = {.name = STRING("do_syscall_64"), .kind = PV_FRAME_KERNEL};
    pv_stack_id stack = pv_profile_add_stack(profile, 0, pv_profile_add_marker(profile, "[gc]"));
    stack = pv_profile_add_stack(profile, stack, pv_profile_add_frame(profile, &python));
    stack = pv_profile_add_stack(profile, stack, pv_profile_add_frame(profile, &native));
    stack = pv_profile_add_stack(profile, stack, pv_profile_add_frame(profile, &kernel));
    pv_string_id text = STRING("def checkout():\n    pack()\n");
    PV_PUSH(&profile->sources, (struct pv_source_file){python.file, text});
    return stack;
}

static void describe_run(struct pv_profile *profile)
{
    struct pv_run *run = &profile->run;
    run->command = STRING("python shop.py");
    run->engine = STRING("remote");
    run->host = STRING("example");
    run->service = STRING("checkout-service");
    run->mode = PV_MODE_WALL;
    run->rate = 10;
    run->started = 1700000000 * PV_SECOND + 1;
    run->duration = 4 * PV_SECOND;
    run->ticks = 37;
    run->losses[PV_LOSS_MISSED_TICK] = 3;
    run->losses[PV_LOSS_THROTTLED] = UINT64_C(1) << 40;
}

void complete_example_init(struct pv_profile *profile, enum pv_detail detail)
{
    pv_profile_init(profile, detail);
    describe_run(profile);
    profile->shows_threads = detail == PV_DETAIL_THREADS;
    profile->shows_processes = !profile->shows_threads;
    add_threads(profile);
    pv_stack_id deepest = add_stacks(profile);
    pv_value_id growth = pv_values_define(profile, PV_MEMORY_GROWTH, "bytes");
    for (uint32_t i = 0; i < 64; i++) {
        struct pv_sample sample = {
            .time = (i / 2 + 1 - i % 2) * PV_SECOND / 10, /* the second thread lags */
            .thread = i % 2,
            .stack = i % (deepest + 1),
            .state = (uint16_t)(i % 32),
            .category = (uint16_t)(i % (PV_CATEGORY_SLEEP + 1)),
            .weight = 1,
        };
        pv_sample_add_value(&sample, growth, i % 7 ? 0 : (uint64_t)(UINT32_MAX - i) * 1024);
        pv_profile_add_sample(profile, &sample);
    }
    PV_PUSH(&profile->resident, (struct pv_resident){0, 0, 4096});
    PV_PUSH(&profile->resident, (struct pv_resident){0, 1, 8192});
    PV_PUSH(&profile->resident, (struct pv_resident){PV_SECOND, 0, UINT64_C(1) << 40});
}

void complete_example_add_version_2(struct pv_profile *profile)
{
    pv_value_id wait = pv_values_define(profile, "wait", "nanoseconds");
    pv_value_id objects = pv_values_define(profile, "objects", "count");
    profile->shown_value = wait;
    struct pv_labels labels = {.count = 2};
    labels.items[0].key = STRING("request");
    labels.items[0].text = STRING("GET /cart \xff");
    labels.items[1].key = STRING("offset");
    labels.items[1].unit = STRING("bytes");
    labels.items[1].number = INT64_MIN;
    const struct pv_link links[] = {{1, 3}, {PV_NO_THREAD, 1}};
    for (uint32_t i = 0; i < 4; i++) {
        struct pv_sample sample = {(33 + i) * PV_SECOND / 10, i % 2, 2, .weight = i};
        sample.labels = i < 3 ? pv_labels_intern(profile, &labels) : 0;
        sample.link = i ? pv_profile_add_link(profile, links[i % 2]) : 0;
        pv_sample_add_value(&sample, wait, i * 99999999UL);
        pv_sample_add_value(&sample, objects, 7);
        pv_profile_add_sample(profile, &sample);
    }
}

void complete_example_add_requests(struct pv_profile *profile)
{
    for (uint32_t i = 0; i <= PV_CONTINUITY_UNMOVED; i++)
        pv_profile_add_sample(profile, &(struct pv_sample){37 * PV_SECOND / 10, 0, 2, .weight = 1,
                                                           .request = i % 2 ? UINT32_MAX - i : i,
                                                           .continuity = (uint8_t)i});
}

void complete_example_add_memory(struct pv_profile *profile)
{
    PV_PUSH(&profile->memory,
            (struct pv_memory_summary){0, profile->run.command, true, PV_OOM_KILL_CERTAIN, 1,
                                       UINT64_MAX, PV_SECOND,
                                       .types = {{profile->run.engine, -3, UINT64_C(1) << 40}}});
}

#define ASSERT_SAME(member) ck_assert_msg(a->member == b->member, #member " differs")

/* `size` leaves out an entry's padding. */
static void assert_same_entries(const void *a, const void *b, size_t count, size_t stride,
                                size_t size)
{
    for (size_t i = 0; i < count; i++)
        ck_assert_mem_eq((const char *)a + i * stride, (const char *)b + i * stride, size);
}

#define ASSERT_SAME_TABLE(table, size)                                                             \
    do {                                                                                           \
        ASSERT_SAME(table.count);                                                                  \
        assert_same_entries(a->table.items, b->table.items, a->table.count,                        \
                            sizeof(*a->table.items), size);                                        \
    } while (0)

static void assert_same_interned(const struct pv_intern *a, const struct pv_intern *b)
{
    ASSERT_SAME(entries.count);
    for (size_t i = 0; i < a->entries.count; i++) {
        ASSERT_SAME(entries.items[i].size);
        ck_assert_mem_eq(pv_intern_bytes(a, i), pv_intern_bytes(b, i), a->entries.items[i].size);
    }
}

_Static_assert(
    sizeof(struct pv_frame) == 32 && sizeof(struct pv_profile_thread) == 80 &&
        sizeof(struct pv_sample) == 112 && sizeof(struct pv_total) == 40,
    "a new member needs a field in format/recording/, and a copy in profile/transform/sum.c");

static void assert_same_sample(const struct pv_sample *a, const struct pv_sample *b)
{
    ck_assert_mem_eq(a, b, offsetof(struct pv_sample, value_count) + sizeof(a->value_count));
    for (uint32_t i = 0; i < a->value_count; i++) {
        ASSERT_SAME(values[i].type);
        ASSERT_SAME(values[i].amount);
    }
}

static void assert_same_values(const struct pv_profile *a, const struct pv_profile *b)
{
    ASSERT_SAME(shown_value);
    ASSERT_SAME_TABLE(values, offsetof(struct pv_value_column, by_total));
    for (size_t type = 0; type < a->values.count; type++)
        ASSERT_SAME_TABLE(values.items[type].by_total, sizeof(uint64_t));
}

void assert_same_profile(const struct pv_profile *a, const struct pv_profile *b)
{
    assert_same_interned(&a->strings, &b->strings);
    assert_same_interned(&a->frames, &b->frames);
    ASSERT_SAME_TABLE(stacks, sizeof(struct pv_stack));
    ASSERT_SAME_TABLE(processes, sizeof(struct pv_profile_process));
    ASSERT_SAME_TABLE(threads, offsetof(struct pv_profile_thread, blocked_on) + sizeof(uint32_t));
    ASSERT_SAME_TABLE(totals, sizeof(struct pv_total));
    assert_same_interned(&a->label_sets, &b->label_sets);
    assert_same_interned(&a->links, &b->links);
    assert_same_values(a, b);
    ASSERT_SAME(timeline.count);
    for (size_t i = 0; i < a->timeline.count; i++) {
        struct pv_sample first = pv_timeline_get(&a->timeline, &a->timeline.items[i]);
        struct pv_sample second = pv_timeline_get(&b->timeline, &b->timeline.items[i]);
        assert_same_sample(&first, &second);
    }
    ASSERT_SAME_TABLE(sources, sizeof(struct pv_source_file));
    ASSERT_SAME_TABLE(resident, offsetof(struct pv_resident, process) + sizeof(pv_process_id));
    for (size_t i = 0; i < a->resident.count; i++)
        ASSERT_SAME(resident.items[i].bytes);
    ASSERT_SAME_TABLE(memory, sizeof(struct pv_memory_summary));
    ASSERT_SAME(shows_threads);
    ASSERT_SAME(shows_processes);
    ck_assert_mem_eq(&a->run, &b->run, sizeof(a->run));
}
