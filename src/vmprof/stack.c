#include "vmprof/stack.h"

/* PyPy writes one before each address. */
enum tag {
    TAG_INTERPRETED = 1,
    TAG_COMPILED = 3,
    TAG_TRACE = 6, /* machine code of the JIT; the frames that it stands for follow */
    TAG_NATIVE = 7,
};

enum {
    SINCE_TAGS = 2,
    /* Before that, a stack was a C stack, among whose addresses these stood. */
    OLD_TRACE_ENDS = 3,
    OLD_CODE_PREFIX = 7, /* the top four bits */

    BUFFER_SIZE = 8184, /* of a record */
    BUFFER_SLACK = 5,   /* addresses of it that a full stack leaves to other uses, or unused */
};

struct decoder {
    struct pv_vmprof_stack *stack;
    struct pv_cursor entries;
    size_t size;
};

static bool next(struct decoder *decoder, uint64_t *entry)
{
    return pv_vmprof_number(&decoder->entries, decoder->size, entry);
}

static void add(struct decoder *decoder, struct pv_vmprof_frame frame)
{
    PV_PUSH(&decoder->stack->frames, frame);
}

/* A trace's outermost frame is listed again by whatever entered the trace: the interpreter, or
 * another trace that had inlined the function up to its loop. */
static void add_entering(struct decoder *decoder, uint64_t id, bool may_repeat)
{
    const struct pv_vmprof_stack *stack = decoder->stack;
    if (!may_repeat || stack->frames.items[stack->frames.count - 1].id != id)
        add(decoder, (struct pv_vmprof_frame){.id = id});
}

static bool is_next(const struct decoder *decoder, enum tag tag)
{
    struct decoder ahead = *decoder;
    uint64_t entry;
    return next(&ahead, &entry) && entry == tag;
}

static void decode_tagged(struct decoder *decoder)
{
    bool is_in_trace = false, follows_trace = false;
    for (uint64_t tag, id; next(decoder, &tag) && next(decoder, &id);) {
        if (tag == TAG_INTERPRETED)
            add_entering(decoder, id, is_in_trace || follows_trace);
        else if (tag == TAG_COMPILED)
            /* A trace that inlined nothing and enters its own function does recur. */
            add_entering(decoder, id, follows_trace && is_next(decoder, TAG_COMPILED));
        else if (tag == TAG_NATIVE)
            add(decoder, (struct pv_vmprof_frame){.id = id, .is_native = true});
        follows_trace = tag == TAG_TRACE && (is_in_trace || follows_trace);
        is_in_trace = tag == TAG_COMPILED;
    }
}

static void decode_old(struct decoder *decoder)
{
    bool follows_trace = false;
    for (uint64_t entry; next(decoder, &entry);) {
        if (entry == OLD_TRACE_ENDS) {
            follows_trace = decoder->stack->frames.count;
        } else if (entry >> (decoder->size * 8 - 4) == OLD_CODE_PREFIX) {
            /* Some have 1 added, like the return addresses around them. */
            add_entering(decoder, entry & ~UINT64_C(1), follows_trace);
            follows_trace = false;
        }
    }
}

static void decode_plain(struct decoder *decoder, bool has_lines)
{
    for (uint64_t line = 0, id; (!has_lines || next(decoder, &line)) && next(decoder, &id);)
        add(decoder, (struct pv_vmprof_frame){id, line <= INT32_MAX ? (int32_t)line : 0, id & 1});
}

void pv_vmprof_stack_decode(struct pv_vmprof_stack *stack, const struct pv_vmprof_dialect *dialect,
                            struct pv_cursor entries)
{
    struct decoder decoder = {stack, entries, dialect->address_size};
    stack->frames.count = 0;
    stack->is_truncated = entries.left >= BUFFER_SIZE - BUFFER_SLACK * decoder.size;
    if (dialect->version < SINCE_TAGS)
        decode_old(&decoder);
    else if (dialect->is_pypy)
        decode_tagged(&decoder);
    else
        decode_plain(&decoder, dialect->has_lines);
}

void pv_vmprof_stack_release(struct pv_vmprof_stack *stack)
{
    PV_ARRAY_RELEASE(&stack->frames);
}
