/* CPython's part for telling calls apart. The eval loop stores each instruction's place in its
 * frame, and a call from C into Python first stores its frame in the thread state. */
#include "runtime/calls.h"

#include "base/hash.h"
#include "runtime/cpython/instance.h"

enum {
    SLOT_LIMIT = 4096, /* of all frames */
    BODY_SIZE = 32,
    OPERAND_LIMIT = 32,
    DESCRIPTOR_WORDS = 3, /* of a PyMethodDescrObject, before d_method */
};

static bool find(struct pv_runtime_thread *base, struct pv_runtime_call *call)
{
    struct pv_cpython *self = pv_cpython_of(base->runtime);
    const struct pv_layout *layout = &self->python.layout;
    const struct pv_binding *binding = &pv_cpython_thread_of(base)->binding;
    const struct pv_python_state *state = &binding->states[0];
    struct pv_frame_bytes copy = {0};
    struct pv_python_frame frame;
    if (!binding->count || !state->frame ||
        !pv_frame_read(&self->snapshot, layout, state->frame, &copy, &frame) || frame.is_run_by_c ||
        frame.storage == PV_STORAGE_SHIM)
        return false;
    const uint64_t facts[] = {frame.address, frame.previous, frame.code, frame.instruction};
    *call = (struct pv_runtime_call){
        pv_hash_bytes(facts, sizeof(facts), 0) ?: 1,
        {frame.address + layout->frame.instruction, state->address + layout->thread.frame},
        state->address,
        frame.address,
    };
    return true;
}

/* A thread has the GIL for longer than it takes to run the instructions between two calls. */
static uint64_t probe(struct pv_runtime *runtime, const struct pv_runtime_call *call)
{
    const struct pv_python *python = &pv_cpython_of(runtime)->python;
    const struct pv_layout *layout = &python->layout;
    uint32_t place = 0, frame = 0;
    uint64_t holder = 0;
    struct pv_piece pieces[] = {
        {call->words[0], sizeof(place), .out = &place},
        {call->words[1], sizeof(frame), .out = &frame},
        {python->gil_holder ?: call->state + layout->thread.status, sizeof(holder), .out = &holder},
    };
    pv_memory_read_pieces(python->process, pieces, PV_COUNT(pieces));
    uint64_t attachment =
        python->gil_holder ? holder == call->state : holder & layout->thread.attached_mask;
    return pv_hash_pair(pv_map_pair(place, frame), attachment);
}

struct digest {
    struct pv_heap *heap;
    uint64_t hash;
    size_t slots_left;
    PV_ARRAY(pv_address) generators;
};

static bool is_number(const char *type)
{
    return strcmp(type, "int") == 0 || strcmp(type, "float") == 0;
}

static bool is_iterator(const char *type)
{
    struct pv_cursor name = pv_cursor_over(type, strlen(type));
    return pv_cursor_literal_at_end(&name, "iterator") || strcmp(type, "enumerate") == 0;
}

/* Its fields, with the first digit of an int. tp_itemsize follows tp_basicsize. */
static void add_body(struct digest *digest, pv_address object, pv_address type)
{
    struct pv_heap *heap = digest->heap;
    pv_address sizes = type + heap->python.layout.type.basic_size;
    uint64_t size = pv_python_word(&heap->python, sizes) +
                    pv_python_word(&heap->python, sizes + sizeof(size)) - heap->layout->any.body;
    uint8_t body[BODY_SIZE];
    size = pv_validated_peek(&heap->reader, object + heap->layout->any.body, body,
                             PV_MIN(size, sizeof(body)));
    digest->hash = pv_hash_bytes(body, size, digest->hash);
}

/* A counter's address soon comes round again, so its value is needed. The top of the value stack is
 * not known, and a slot above it may point to memory that now holds any thread's number. */
static void add_slot(struct digest *digest, pv_address slot, bool is_variable)
{
    struct pv_heap *heap = digest->heap;
    const struct pv_layout *layout = &heap->python.layout;
    uint64_t word = pv_python_word(&heap->python, slot);
    digest->hash = pv_hash_pair(digest->hash, word);
    pv_address object = word & ~(pv_address)layout->frame.code_tag_mask;
    if (object < PV_PAGE_SIZE || object % sizeof(object) || !pv_heap_references(heap, object))
        return;
    pv_address type = pv_python_word(&heap->python, object + layout->object.type);
    struct pv_type_name name;
    if (!pv_heap_type_name(heap, type, &name))
        return;
    if (is_variable ? is_number(name.text) : is_iterator(name.text))
        add_body(digest, object, type);
    else if (!is_variable && strcmp(name.text, "generator") == 0)
        PV_PUSH(&digest->generators, object);
}

static uint64_t count_names(struct pv_heap *heap, pv_address code, uint32_t field)
{
    struct pv_python_items names;
    bool is_read =
        field && pv_heap_tuple(heap, pv_python_word(&heap->python, code + field), &names);
    return is_read ? names.count : 0;
}

/* A frame's variables, and then its value stack. */
struct slots {
    pv_address first;
    uint64_t variables, count;
};

static struct slots slots_of(struct pv_heap *heap, const struct pv_python_frame *frame)
{
    const struct pv_layout *layout = &heap->python.layout;
    uint64_t variables = count_names(heap, frame->code, heap->layout->variables.names) +
                         count_names(heap, frame->code, heap->layout->variables.cell_names) +
                         count_names(heap, frame->code, heap->layout->variables.free_names);
    uint32_t stack_size =
        (uint32_t)pv_python_word(&heap->python, frame->code + layout->code.stack_size);
    return (struct slots){frame->address + (heap->layout->variables.slots ?: layout->frame.size),
                          variables, variables + stack_size};
}

static void add_frame(struct digest *digest, const struct pv_python_frame *frame)
{
    struct pv_heap *heap = digest->heap;
    digest->hash = pv_hash_pair(pv_hash_pair(digest->hash, frame->code), frame->instruction);
    if (frame->is_run_by_c || !digest->slots_left)
        return;
    struct slots slots = slots_of(heap, frame);
    for (uint64_t i = 0; i < slots.count && digest->slots_left; i++, digest->slots_left--)
        add_slot(digest, slots.first + i * sizeof(pv_address), i < slots.variables);
}

/* A loop over a generator, such as tqdm's, keeps its count in that. */
static void add_generator(struct digest *digest, pv_address generator)
{
    struct pv_heap *heap = digest->heap;
    pv_address address = generator + heap->layout->generator.frame;
    if (!heap->python.layout.frame.owner)
        address = pv_python_word(&heap->python, address);
    struct pv_frame_bytes copy = {0};
    struct pv_python_frame frame;
    if (heap->layout->generator.frame && pv_heap_frame(heap, address, &copy, &frame))
        add_frame(digest, &frame);
}

static uint64_t digest_frames(struct pv_runtime *runtime)
{
    struct pv_cpython *self = pv_cpython_of(runtime);
    pv_heap_begin(&self->heap, &self->python);
    struct digest digest = {&self->heap, .slots_left = SLOT_LIMIT};
    for (size_t i = self->chain.frames.count; i-- > 0;)
        if (self->chain.frames.items[i].is_shown)
            add_frame(&digest, &self->chain.frames.items[i]);
    for (size_t i = 0; i < digest.generators.count; i++)
        add_generator(&digest, digest.generators.items[i]);
    PV_ARRAY_RELEASE(&digest.generators);
    return digest.hash;
}

/* A PyMethodDef starts with its name. An extension's function of such a name passes too. */
static bool is_waiting_function(struct pv_heap *heap, pv_address object)
{
    static const char *const names[] = {"sleep",     "acquire",  "select",   "poll",
                                        "read",      "readline", "readinto", "recv",
                                        "recv_into", "recvfrom", "_accept"};
    const struct pv_python *python = &heap->python;
    bool is_method = pv_heap_is(heap, object, "method_descriptor");
    if (!is_method && !pv_heap_is(heap, object, "builtin_function_or_method"))
        return false;
    pv_address definition =
        pv_python_word(python, object + heap->layout->any.body +
                                   (is_method ? DESCRIPTOR_WORDS * sizeof(object) : 0));
    char name[BODY_SIZE] = "";
    pv_validated_peek(&heap->reader, pv_python_word(python, definition), name, sizeof(name) - 1);
    for (size_t i = 0; i < PV_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* The function that is being called is on the value stack. */
static bool is_own_wait(struct pv_runtime *runtime, const struct pv_runtime_call *call)
{
    struct pv_cpython *self = pv_cpython_of(runtime);
    struct pv_heap *heap = &self->heap;
    pv_heap_begin(heap, &self->python);
    struct pv_frame_bytes copy = {0};
    struct pv_python_frame frame;
    if (!pv_heap_frame(heap, call->frame, &copy, &frame))
        return false;
    struct slots slots = slots_of(heap, &frame);
    for (uint64_t i = 0; i < PV_MIN(slots.count - slots.variables, (uint64_t)OPERAND_LIMIT); i++) {
        uint64_t word =
            pv_python_word(&heap->python, slots.first + (slots.variables + i) * sizeof(word));
        if (word &&
            is_waiting_function(heap, word & ~(uint64_t)self->python.layout.frame.code_tag_mask))
            return true;
    }
    return false;
}

const struct pv_runtime_calls pv_cpython_calls = {find, probe, is_own_wait, digest_frames};
