#include "runtime/cpython/bpf/plan.h"
#include "runtime/cpython/frames/code.h"
#include "runtime/cpython/layout/versions.h"
#include "unit.h"

enum {
    CODE_TYPE = 0x1000,
    NAME_SIZE = 4,
    COPIES = 1000,
};

static void send_note(struct pv_codes *codes, uint64_t key, const char *name)
{
    struct {
        struct pv_code_note note;
        char name[NAME_SIZE];
    } record = {.note = {key, 8 * key, .sizes = {NAME_SIZE}, .widths = {1, 1}, .is_whole = true}};
    memcpy(record.note.header + codes->python->layout.object.type, &codes->code_type,
           sizeof(codes->code_type));
    memcpy(record.name, name, NAME_SIZE);
    pv_codes_take_note(codes, pv_cursor_over(&record, sizeof(record)));
}

/* NULL if it is not known. */
static const char *name_of(struct pv_codes *codes, uint64_t key)
{
    struct pv_runtime_frame frame = pv_codes_noted_frame(codes, key);
    struct pv_source_place place;
    return pv_codes_describe(codes, &frame, &place) ? place.function : NULL;
}

UNIT_TEST(code_that_each_child_sends_anew_is_kept_once)
{
    struct pv_python python = {.version = {.major = 3, .minor = 11}};
    ck_assert_ptr_null(pv_layouts_choose(&python.version, &python.layout));
    struct pv_codes codes = {&python, .code_type = CODE_TYPE};
    for (uint64_t i = 0; i < COPIES; i++)
        send_note(&codes, 2 * i + 1, i % 2 ? "left" : "went");

    ck_assert_uint_eq(codes.by_address.count, 2);
    for (uint64_t i = 0; i < COPIES; i++)
        ck_assert_str_eq(name_of(&codes, 2 * i + 1), i % 2 ? "left" : "went");
    ck_assert_ptr_null(name_of(&codes, 2 * COPIES + 1));
    pv_codes_release(&codes);
}
