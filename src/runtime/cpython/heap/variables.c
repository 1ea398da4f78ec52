#include "runtime/cpython/heap/variables.h"

#include "base/hash.h"
#include "runtime/cpython/frames/c_frames.h"
#include "runtime/cpython/heap/names.h"

enum {
    SLOT_LIMIT = 1 << 16, /* of a frame */
    LABEL_LIMIT = 1 << 19,
    TAG_BITS = 3, /* of a reference in a frame; with both set, it is a small int */
};

/* In place of a variable's index. */
#define TEMPORARY UINT64_MAX

static __u64 read_for_decoder(void *reader, __u64 address)
{
    return pv_object_word(reader, address);
}

static bool read_frame(struct pv_object_reader *reader, pv_address address, bool is_running,
                       struct pv_python_frame *frame)
{
    const struct pv_layout *layout = &reader->layout;
    struct pv_frame_bytes copy = {0};
    if (pv_passive_read(reader->base.memory, address, copy.bytes, layout->frame.size) !=
        layout->frame.size)
        return false;
    pv_decode_frame(layout, &copy, address, frame);
    /* Any frame that has returned lies in its object, as those of C code do. */
    if (is_running || !layout->frame.owner)
        pv_decode_c_frame(layout, &copy, frame, read_for_decoder, reader);
    return true;
}

/* Before 3.11 the names are in three tuples. `*count` becomes the number of all. */
static pv_address find_name(struct pv_object_reader *reader, pv_address code, uint64_t index,
                            uint64_t *count)
{
    const struct pv_heap_layout *layout = &reader->heap_layout;
    const uint32_t lists[] = {layout->variables.names, layout->variables.cell_names,
                              layout->variables.free_names};
    pv_address name = 0;
    *count = 0;
    for (size_t i = 0; i < PV_COUNT(lists) && lists[i]; i++) {
        pv_address names = pv_object_word(reader, code + lists[i]);
        uint64_t length = pv_object_length(reader, names) % SLOT_LIMIT;
        if (index - *count < length)
            name = pv_object_word(reader, names + layout->tuple.items + (index - *count) * PV_WORD);
        *count += length;
    }
    return name;
}

static uint64_t count_variables(struct pv_object_reader *reader, pv_address code)
{
    uint64_t count;
    find_name(reader, code, 0, &count);
    return count;
}

static uint32_t name_variable(struct pv_object_reader *reader, const char *word, pv_address code,
                              uint64_t index)
{
    PV_AUTO(pv_text) text = {0};
    uint64_t count;
    pv_text_add(&text, index == TEMPORARY ? "temporary" : word);
    if (index != TEMPORARY &&
        !pv_python_add_short_name(reader, find_name(reader, code, index, &count), &text))
        pv_text_add(&text, "?");
    return pv_heap_labels_add_string(reader->base.labels, pv_text_string(&text));
}

static void add_place(struct pv_object_reader *reader, const struct pv_python_frame *frame,
                      struct pv_heap_label *label)
{
    pv_codes_begin_walk(&reader->codes);
    struct pv_code *code = pv_codes_get(&reader->codes, frame->code, PV_MOTION_STILL);
    if (!code)
        return;
    struct pv_runtime_frame named = {.code = frame->code, .identity = code->identity};
    struct pv_source_place place;
    bool has_line = pv_codes_position(&reader->codes, code, frame, &named.position);
    if (!pv_codes_describe(&reader->codes, &named, &place))
        return;
    PV_AUTO(pv_text) tail = {0};
    pv_text_printf(&tail, " in %s", place.function);
    label->tail = pv_heap_labels_add_string(reader->base.labels, pv_text_string(&tail));
    label->file = pv_heap_labels_add_string(reader->base.labels, place.file);
    label->line = has_line ? place.line : 0;
}

/* Without a `frame`, it is a variable of a closure. */
static uint32_t label_variable(struct pv_object_reader *reader, pv_address code,
                               const struct pv_python_frame *frame, uint64_t index)
{
    uint64_t key = pv_hash_pair(pv_hash_pair(code, index), frame ? frame->instruction * 2 + 1 : 0);
    const uint64_t *known = pv_map_find(&reader->variable_labels, key);
    if (known || reader->variable_labels.count >= LABEL_LIMIT)
        return known ? (uint32_t)*known : PV_AS_INSIDE;
    struct pv_heap_label label = {
        .style = PV_LABEL_STEP,
        .text = name_variable(reader, frame ? "local " : "closure ", code, index),
    };
    if (frame)
        add_place(reader, frame, &label);
    uint32_t id = pv_heap_labels_add(reader->base.labels, label);
    *pv_map_slot(&reader->variable_labels, key) = id;
    return id;
}

static pv_address untagged(uint64_t word)
{
    return (word & TAG_BITS) == TAG_BITS ? 0 : word & ~(uint64_t)TAG_BITS;
}

static pv_address first_slot(const struct pv_object_reader *reader, pv_address frame)
{
    return frame + (reader->heap_layout.variables.slots ?: reader->layout.frame.size);
}

/* With its variables. 0 if it has returned or, before 3.14, if the eval loop is in it. */
static uint64_t count_slots(struct pv_object_reader *reader, pv_address frame)
{
    const struct pv_heap_layout *layout = &reader->heap_layout;
    pv_address first = first_slot(reader, frame), top = first;
    if (layout->generator.stack_pointer)
        top = pv_object_word(reader, frame + layout->generator.stack_pointer);
    if (layout->generator.stack_index)
        top += (uint64_t)(int32_t)pv_object_word(reader, frame + layout->generator.stack_index) *
               PV_WORD;
    return (top - first) / PV_WORD < SLOT_LIMIT ? (top - first) / PV_WORD : 0;
}

static void refer_from_slots(struct pv_object_reader *reader, const struct pv_python_frame *frame,
                             bool is_running)
{
    if (frame->is_run_by_c || frame->storage == PV_STORAGE_SHIM)
        return;
    uint64_t variables = count_variables(reader, frame->code);
    uint32_t stack = (uint32_t)pv_object_word(reader, frame->code + reader->layout.code.stack_size);
    uint64_t count = variables + stack % SLOT_LIMIT, word;
    uint64_t in_use = count_slots(reader, frame->address);
    if (in_use || !is_running)
        count = PV_MAX(variables, PV_MIN(count, in_use));
    pv_address first = first_slot(reader, frame->address);
    for (uint64_t i = 0; i < count && pv_object_slot(reader, first + i * PV_WORD, &word); i++) {
        if (!untagged(word))
            continue;
        uint32_t label = label_variable(reader, frame->code, frame, i < variables ? i : TEMPORARY);
        (i < variables ? pv_object_refer : pv_object_may_refer)(reader, untagged(word), label);
    }
}

static void refer_from_scopes(struct pv_object_reader *reader, pv_address frame)
{
    const struct pv_object_layout *layout = &reader->object_layout;
    pv_address globals = pv_object_word(reader, frame + layout->scope.globals);
    pv_address locals = pv_object_word(reader, frame + layout->scope.locals);
    pv_object_refer(reader, globals, reader->as.globals);
    if (locals != globals)
        pv_object_may_refer(reader, locals, PV_AS_INSIDE);
}

void pv_python_refer_from_frame(struct pv_object_reader *reader, pv_address frame)
{
    struct pv_python_frame decoded;
    if (pv_map_find(&reader->running, frame) || !read_frame(reader, frame, false, &decoded))
        return;
    refer_from_slots(reader, &decoded, false);
    refer_from_scopes(reader, frame);
    pv_object_may_refer(reader, decoded.code, PV_AS_REST);
    if (reader->layout.frame.owner) {
        pv_address function = pv_object_word(reader, frame + reader->object_layout.scope.function);
        pv_object_may_refer(reader, untagged(function), PV_AS_INSIDE);
    }
}

pv_address pv_python_refer_from_running_frame(struct pv_object_reader *reader, pv_address frame)
{
    struct pv_python_frame decoded;
    if (!read_frame(reader, frame, true, &decoded))
        return 0;
    refer_from_slots(reader, &decoded, true);
    if (decoded.storage == PV_STORAGE_SHIM)
        return decoded.previous;
    refer_from_scopes(reader, frame);
    /* Its object, which is the frame itself before 3.11, and the function that it runs. */
    uint32_t label = label_variable(reader, decoded.code, &decoded, TEMPORARY);
    const struct pv_layout *layout = &reader->layout;
    if (layout->frame.owner) {
        pv_address function = pv_object_word(reader, frame + reader->object_layout.scope.function);
        pv_object_may_refer(reader, untagged(function), label);
        frame = pv_object_word(reader, frame + layout->frame_object.pointer);
    }
    pv_object_may_refer(reader, frame, label);
    return decoded.previous;
}

/* From 3.11 its frame belongs to a thread or a generator until that is done with it, and f_back is
 * its first field. */
void pv_python_refer_from_frame_object(struct pv_object_reader *reader, pv_address object)
{
    const struct pv_layout *layout = &reader->layout;
    pv_address frame = object, back = object + layout->frame.previous;
    if (layout->frame.owner) {
        frame = pv_object_word(reader, object + reader->heap_layout.frame_object.frame);
        back = object + reader->heap_layout.any.body;
    }
    pv_object_may_refer(reader, pv_object_word(reader, back), PV_AS_PART);
    if (!layout->frame.owner || frame == object + layout->frame_object.data)
        pv_python_refer_from_frame(reader, frame);
}

/* The states after `executing` are those of one that has finished. */
void pv_python_refer_from_generator(struct pv_object_reader *reader, pv_address generator)
{
    const struct pv_layout *layout = &reader->layout;
    pv_address frame = generator + reader->heap_layout.generator.frame;
    if (!layout->frame.owner || (int8_t)pv_object_word(reader, frame - layout->frame.state) >
                                    (int8_t)layout->frame.executing)
        return;
    pv_python_refer_from_frame(reader, frame);
    pv_object_may_refer(reader, pv_object_word(reader, frame + layout->frame_object.pointer),
                        PV_AS_PART);
}

/* The function refers to each cell as well as its tuple does, as only it knows their names. Free
 * variables come last. */
void pv_python_refer_from_closure(struct pv_object_reader *reader, pv_address function)
{
    const struct pv_heap_layout *layout = &reader->heap_layout;
    pv_address cells = pv_object_word(reader, function + layout->function.closure), cell;
    if (!cells)
        return;
    pv_address code = pv_object_word(reader, function + layout->function.code);
    uint64_t count = pv_object_length(reader, cells), variables = count_variables(reader, code);
    for (uint64_t i = 0; count <= variables && i < count &&
                         pv_object_slot(reader, cells + layout->tuple.items + i * PV_WORD, &cell);
         i++)
        pv_object_refer(reader, cell, label_variable(reader, code, NULL, variables - count + i));
}
