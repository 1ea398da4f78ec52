#include "format/complete_example.h"
#include "format/load.h"
#include "format/memory_file.h"
#include "format/recording/writer.h"
#include "format/table.h"
#include "profile/example.h"
#include "profile/model/ongoing.h"
#include "profile/model/resident.h"
#include "profile/model/values.h"
#include "unit.h"

enum {
    CHUNK_COUNT = 5,
};

struct file {
    char *bytes;
    size_t size;
    size_t ends[CHUNK_COUNT]; /* of each chunk */
};

static void file_release(struct file *file)
{
    free(file->bytes);
}

static void assert_loads_as(char *path, const struct pv_profile *expected)
{
    PV_AUTO(pv_profile) loaded = {0};
    pv_profile_init(&loaded, expected->detail);
    ck_assert_ptr_null(pv_load((char *[]){path, NULL}, NULL, &loaded));
    assert_same_profile(&loaded, expected);
}

static void assert_round_trip(enum pv_detail detail, char *version_1, char *version_2)
{
    PV_AUTO(pv_profile) profile = {0};
    complete_example_init(&profile, detail);
    assert_loads_as(version_1, &profile);
    complete_example_add_version_2(&profile);
    assert_loads_as(version_2, &profile);
    complete_example_add_requests(&profile);
    complete_example_add_memory(&profile);
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        profile.run.losses[loss] = 100 + (uint64_t)loss;
    for (int tag = 0; tag < PV_TAG_COUNT; tag++)
        profile.processes.items[1].tags[tag] = 1 + (pv_string_id)tag;
    PV_AUTO(memory_file) file = memory_file_of_profile(&profile);
    assert_loads_as(file.path, &profile);
}

UNIT_TEST(test_recording_keeps_every_member_and_each_version_still_opens)
{
    assert_round_trip(PV_DETAIL_TIMELINE, TEST_DATA "/version-1.pitviper",
                      TEST_DATA "/version-2.pitviper");
}

UNIT_TEST(test_recording_keeps_totals_without_times_and_each_version_still_opens)
{
    assert_round_trip(PV_DETAIL_THREADS, TEST_DATA "/version-1-totals.pitviper",
                      TEST_DATA "/version-2-totals.pitviper");
}

UNIT_TEST(test_large_recording_spans_chunks)
{
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    pv_stack_id stack = 0;
    for (int32_t line = 0; line < 30000; line++) {
        stack = example_call(&profile, stack, example_frame(&profile, "descend", line));
        example_run(&profile, MAIN_THREAD, stack, 2);
    }
    PV_AUTO(memory_file) file = memory_file_of_profile(&profile);
    assert_loads_as(file.path, &profile);
}

static void change_entries(struct pv_profile *profile, int round)
{
    char name[] = {(char)('a' + round), 0};
    pv_string_id string = pv_profile_add_string(profile, name);
    profile->threads.items[MAIN_THREAD].name = string;
    profile->processes.items[1].runtime = string;
    profile->run.host = string;
    profile->run.losses[PV_LOSS_UNSTABLE]++;
    PV_PUSH(&profile->resident, (struct pv_resident){profile->run.duration, 0, 4096});
    pv_resident_thin(profile, 2);
    example_run(profile, MAIN_THREAD, example_stack(profile, name), 10);
}

/* Each chunk has ten samples. */
static struct file stream_example(void)
{
    struct file file = {0};
    FILE *out = open_memstream(&file.bytes, &file.size);
    PV_AUTO(pv_profile) profile = {0};
    example_init(&profile);
    PV_AUTO(pv_recording_writer) writer = {0};
    for (int i = 0; i < CHUNK_COUNT; i++) {
        change_entries(&profile, i);
        (i + 1 < CHUNK_COUNT ? pv_recording_append : pv_recording_finish)(&writer, out, &profile);
        pv_profile_drop_times(&profile);
        file.ends[i] = (size_t)ftell(out);
    }
    ck_assert_int_eq(fclose(out), 0);
    return file;
}

/* Of a file whose first `good` bytes are right. */
static void assert_whole_chunks_open(const struct file *file, size_t size, size_t good)
{
    uint64_t whole = 0;
    while (whole < CHUNK_COUNT && file->ends[whole] <= good)
        whole++;
    PV_AUTO(pv_profile) profile = {0};
    PV_AUTO_PTR(pv_error) error = memory_file_load(file->bytes, size, &profile);
    ck_assert_msg(!error == (whole > 0), "at byte %zu", good);
    if (error)
        return;
    ck_assert_uint_eq(profile.timeline.count, whole * 10);
    ck_assert_uint_eq(profile.resident.count, whole);
    ck_assert_int_eq(profile.run.duration, (int64_t)whole * 10 * EXAMPLE_PERIOD);
    ck_assert_uint_eq(profile.run.losses[PV_LOSS_UNSTABLE], whole);
    ck_assert_uint_eq(profile.run.losses[PV_LOSS_CUT_SHORT], whole < CHUNK_COUNT);
    char last_name[] = {(char)('a' + whole - 1), 0};
    ck_assert_str_eq(pv_profile_string(&profile, profile.run.host), last_name);
    ck_assert_uint_eq(profile.threads.items[MAIN_THREAD].name, profile.run.host);
    ck_assert_uint_eq(profile.processes.items[1].runtime, profile.run.host);
}

UNIT_TEST(test_truncation_at_any_byte_keeps_all_complete_chunks)
{
    silence_notes();
    PV_AUTO(file) file = stream_example();
    for (size_t size = 1; size <= file.size; size++)
        assert_whole_chunks_open(&file, size, size);
}

UNIT_TEST(test_any_flipped_bit_is_noticed_and_keeps_the_chunks_before_it)
{
    silence_notes();
    PV_AUTO(file) file = stream_example();
    uint8_t *bytes = (uint8_t *)file.bytes;
    for (size_t bit = 0; bit < file.size * 8; bit++) {
        bytes[bit / 8] ^= 1U << bit % 8;
        assert_whole_chunks_open(&file, file.size, bit / 8);
        bytes[bit / 8] ^= 1U << bit % 8;
    }
}

UNIT_TEST(test_missing_chunk_is_noticed)
{
    silence_notes();
    PV_AUTO(file) file = stream_example();
    memmove(file.bytes + file.ends[1], file.bytes + file.ends[2], file.size - file.ends[2]);
    assert_whole_chunks_open(&file, file.size - (file.ends[2] - file.ends[1]), file.ends[1]);
}

static struct pv_text records_of_complete_example(enum pv_detail detail)
{
    PV_AUTO(pv_profile) profile = {0};
    complete_example_init(&profile, detail);
    complete_example_add_version_2(&profile);
    profile.run.is_complete = true;
    profile.run.quota = (struct pv_quota_use){40, 38, 200};
    struct pv_sample wait = {4 * PV_SECOND, 0,         2, .category = PV_CATEGORY_LOCK,
                             .weight = 1,   .waits = 3};
    pv_profile_add_sample(&profile, &wait);
    pv_ongoing_waits_open(&profile, pv_ongoing_waits_reserve(&profile), &wait);
    profile.run.my_code = pv_profile_add_string(&profile, "shop");
    const struct pv_frame *frame = pv_profile_frame(&profile, 0);
    complete_example_add_memory(&profile);
    struct pv_sample kept = {PV_SECOND, 0, .stack = 2};
    pv_sample_add_value(&kept, pv_values_define(&profile, PV_MEMORY_GROWTH, "bytes"), 4096);
    pv_interim_add(&profile.interim, 0, &kept);
    profile.processes.items[1].forked_in = (struct pv_function_name){frame->name, frame->file};
    PV_AUTO(memory_file) file = memory_file_of_profile(&profile);
    PV_AUTO_PTR(pv_input) input = NULL;
    ck_assert_ptr_null(pv_input_open(file.path, &input));
    PV_AUTO(pv_chunk_reader) chunks = {0};
    ck_assert_ptr_null(pv_chunk_reader_open(&chunks, input));
    struct pv_cursor content;
    ck_assert_int_eq(pv_chunk_read(&chunks, &content), PV_CHUNK_READ);
    struct pv_text records = {0};
    pv_text_add_bytes(&records, content.next, content.left);
    return records;
}

UNIT_TEST(test_complete_example_has_every_kind_of_record)
{
    unsigned kinds = 1U << 22; /* these numbers are not in use */
    const enum pv_detail details[] = {PV_DETAIL_THREADS, PV_DETAIL_TIMELINE};
    for (size_t i = 0; i < PV_COUNT(details); i++) {
        PV_AUTO(pv_text) records = records_of_complete_example(details[i]);
        struct pv_cursor rest = pv_cursor_over(records.bytes.items, records.bytes.count);
        for (uint64_t kind, size; pv_cursor_varint(&rest, &kind) &&
                                  pv_cursor_varint(&rest, &size) && pv_cursor_skip(&rest, size);)
            kinds |= 1U << kind;
    }
    ck_assert_uint_eq(kinds, (1U << PV_RECORD_KIND_COUNT) - 2);
}

/* The checksum is right, so only the decoder stands between the bytes and the writers. */
static bool opens_and_is_written(const struct pv_text *records)
{
    PV_AUTO(file) file = {0};
    FILE *out = open_memstream(&file.bytes, &file.size);
    PV_AUTO(pv_chunk_writer) chunks = {0};
    pv_chunk_write(&chunks, out, records);
    ck_assert_int_eq(fclose(out), 0);
    PV_AUTO(pv_profile) profile = {0};
    PV_AUTO_PTR(pv_error) error = memory_file_load(file.bytes, file.size, &profile);
    const struct pv_view view = {.threads = true, .processes = true};
    for (size_t i = 0; i < pv_format_count && !error; i++)
        pv_formats[i].write(stderr, &profile, &view);
    return !error;
}

UNIT_TEST(test_wrong_records_are_refused_or_harmless)
{
    silence_notes();
    PV_AUTO(pv_text) records = records_of_complete_example(PV_DETAIL_TIMELINE);
    size_t refused = 0, change = 0;
    PV_EACH (byte, &records.bytes) {
        char right = *byte;
        *byte = (char)(right ^ 1 << change++ % 8);
        refused += !opens_and_is_written(&records);
        *byte = right;
    }
    ck_assert(opens_and_is_written(&records));
    ck_assert_uint_gt(refused, records.bytes.count / 10);
}
