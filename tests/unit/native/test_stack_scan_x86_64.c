#include "native/unwind/stack_scan.h"
#include "target/memory/memory.h"
#include "tracee.h"
#include "unit.h"

enum {
    STACK_WORDS = 4096
};

struct scanned {
    struct tracee tracee;
    pv_address words[STACK_WORDS];
    struct pv_stack_copy copy;
    struct pv_stack_scan scan;
};

static void scanned_release(struct scanned *self)
{
    pv_stack_scan_release(&self->scan);
    tracee_release(&self->tracee);
}

/* Scenes are called through a pointer, where a scan can take a frame that the C library has left
 * for the live one. Which there are differs from one machine to the next. */
static void erase_returned_frames(struct scanned *self)
{
    for (size_t i = 0; i < STACK_WORDS; i++) {
        bool is_live = false;
        PV_EACH (frame, &self->tracee.unwound.frames)
            is_live |= frame->sp == self->copy.start + (i + 1) * sizeof(*self->words);
        uint64_t within;
        if (!is_live &&
            pv_address_space_locate(self->tracee.observer.space, self->words[i], &within))
            self->words[i] = 0;
    }
}

static void start(struct scanned *self, const char *program, const char *scene)
{
    TRACEE_START(&self->tracee, program, scene);
    assert_whole_stack(&self->tracee, "leaf ");
    const struct pv_unwound *unwound = &self->tracee.unwound;
    pv_address root = unwound->frames.items[unwound->frames.count - 1].sp;
    self->copy = (struct pv_stack_copy){
        .start = root - sizeof(self->words), .bytes = self->words, .size = sizeof(self->words)};
    ck_assert(pv_memory_read(self->tracee.observer.process, self->copy.start, self->words,
                             self->copy.size));
    erase_returned_frames(self);
}

static bool scan(struct scanned *self)
{
    return pv_stack_scan(&self->scan, self->tracee.observer.space, &self->copy);
}

static void assert_scan_finds_what_unwinding_does(const char *scene)
{
    static const char *const programs[] = {FIXTURE("pie"), FIXTURE("fixed"), FIXTURE("static"),
                                           FIXTURE("lld"), FIXTURE("frame_pointers")};
    for (size_t i = 0; i < PV_COUNT(programs); i++) {
        PV_AUTO(scanned) self = {0};
        start(&self, programs[i], scene);
        ck_assert(scan(&self));
        const struct pv_unwound *found = &self.scan.unwound, *expected = &self.tracee.unwound;
        ck_assert_msg(found->frames.count == expected->frames.count, "%s: %zu frames of %zu",
                      programs[i], found->frames.count, expected->frames.count);
        for (size_t k = 1; k < found->frames.count; k++)
            ck_assert_uint_eq(found->frames.items[k].pc, expected->frames.items[k].pc);
        ck_assert_uint_eq(found->frames.items[0].address, expected->frames.items[0].function);
    }
}

UNIT_TEST(test_scan_finds_the_frames_and_the_start_of_the_leaf)
{
    assert_scan_finds_what_unwinding_does("chain");
}

UNIT_TEST(test_scan_crosses_a_frame_of_varying_size_whose_frame_pointer_was_saved)
{
    PV_AUTO(scanned) self = {0};
    start(&self, FIXTURE("frame_pointers"), "variable_frame");
    /* Its leaf has no need of the register, so this saves it as another would. */
    const struct pv_native_frame *leaf = self.tracee.unwound.frames.items;
    self.words[(leaf->cfa - self.copy.start) / sizeof(*self.words) - 2] =
        leaf[1].cfa - 2 * sizeof(*self.words);
    ck_assert(scan(&self));
    ck_assert_uint_eq(self.scan.unwound.frames.items[1].pc, leaf[1].pc);
}

UNIT_TEST(test_scan_starts_at_a_threads_own_root)
{
    assert_scan_finds_what_unwinding_does("thread");
}

UNIT_TEST(test_scan_crosses_generated_code)
{
    PV_AUTO(scanned) self = {0};
    start(&self, FIXTURE("pie"), "generated_code");
    ck_assert(scan(&self));
    ck_assert_uint_eq(self.scan.unwound.frames.count, self.tracee.unwound.frames.count);
    ck_assert_uint_eq(self.scan.unwound.frames.items[1].pc, self.tracee.unwound.frames.items[1].pc);
}

UNIT_TEST(test_return_addresses_that_no_call_leads_to_are_no_frames)
{
    PV_AUTO(scanned) self = {0};
    start(&self, FIXTURE("pie"), "chain");
    const struct pv_unwound *expected = &self.tracee.unwound;
    size_t unused = (expected->frames.items[0].sp - self.copy.start) / sizeof(*self.words);
    for (size_t i = 0; i < unused; i++)
        self.words[i] = expected->frames.items[1].pc + 1;
    ck_assert(scan(&self));
    ck_assert_uint_eq(self.scan.unwound.frames.count, expected->frames.count);
}

UNIT_TEST(test_copy_without_the_first_frame_has_none)
{
    PV_AUTO(scanned) self = {0};
    start(&self, FIXTURE("pie"), "chain");
    self.copy.size -= sizeof(*self.words);
    ck_assert(!scan(&self));
}
