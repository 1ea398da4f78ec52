#include "runtime/cpython/heap/roots.h"

#include "runtime/cpython/heap/names.h"
#include "runtime/cpython/heap/tables.h"
#include "runtime/cpython/heap/variables.h"
#include "runtime/cpython/instance.h"

enum {
    MODULE_LIMIT = 1 << 17,
    ROOT_LIMIT = 1 << 22,
    FRAME_LIMIT = 1 << 20,    /* of all threads together */
    STATE_TAIL = 4 * PV_WORD, /* the exception being handled lies just past what the walker reads */
};

static void add_root(pv_roots *roots, struct pv_root root)
{
    if (roots->count < ROOT_LIMIT)
        PV_PUSH(roots, root);
}

static bool is_module(struct pv_object_reader *reader, pv_address object)
{
    pv_address type = pv_object_word(reader, object + reader->layout.object.type);
    pv_heap_begin(&reader->values, reader->python);
    return pv_heap_base_named(&reader->values, type, "module") != 0;
}

/* A module enters sys.modules anew once it has been run, so one that defines an object comes before
 * those that import it. The exception is __main__. */
static void list_modules(struct pv_object_reader *reader, pv_address interpreter, bool wants_main,
                         pv_roots *roots)
{
    const struct pv_layout *layout = &reader->layout;
    struct pv_python_keys keys;
    PV_AUTO(pv_text) name = {0};
    pv_address modules = pv_object_word(reader, interpreter + layout->interpreter.modules), module;
    if (!pv_python_read_dict(reader, modules, &keys))
        return;
    for (uint64_t i = 0; i < PV_MIN(keys.table.count, (uint64_t)MODULE_LIMIT) &&
                         pv_object_slot(reader, pv_python_value_slot(&keys.table, i), &module);
         i++) {
        pv_text_cut(&name, 0);
        pv_address key = pv_object_word(reader, pv_python_key_slot(&keys.table, i));
        if (!module || !pv_python_add_short_name(reader, key, &name) ||
            (strcmp(pv_text_string(&name), "__main__") == 0) != wants_main ||
            !is_module(reader, module))
            continue;
        uint32_t label =
            pv_heap_labels_printf(reader->base.labels, PV_LABEL_STEP, "%s", pv_text_string(&name));
        pv_address dict = pv_object_word(reader, module + layout->module.dict);
        add_root(roots, (struct pv_root){module, label, PV_ROOT_MODULE});
        add_root(roots, (struct pv_root){dict, label, PV_ROOT_MODULE});
    }
}

static void add_variable(void *roots, pv_address target, uint32_t label, bool is_certain)
{
    add_root(roots, (struct pv_root){target, label, is_certain ? PV_ROOT_VARIABLE : PV_ROOT_HINT});
}

/* They are listed from the outermost on, as an argument is best known by its caller's name. */
static void list_frames(struct pv_object_reader *reader, const struct pv_python_state *state,
                        pv_roots *roots)
{
    size_t first = roots->count;
    for (pv_address frame = state->frame; frame && frame != state->base_frame &&
                                          reader->running.count < FRAME_LIMIT &&
                                          (*pv_map_slot(&reader->running, frame))++ == 0;)
        frame = pv_python_refer_from_running_frame(reader, frame);
    for (size_t last = roots->count; first + 1 < last; first++, last--)
        PV_SWAP(roots->items[first], roots->items[last - 1]);
}

static void list_threads(struct pv_object_reader *reader, pv_roots *roots)
{
    struct pv_states *states = &pv_cpython_of(reader->runtime)->states;
    pv_states_refresh(states, true);
    uint32_t label = pv_heap_labels_printf(reader->base.labels, PV_LABEL_STEP, "[thread state]");
    reader->visitor = (struct pv_reference_visitor){add_variable, roots};
    for (size_t i = states->list.count; i-- > 0;) {
        const struct pv_python_state *state = &states->list.items[i].state;
        list_frames(reader, state, roots);
        for (size_t offset = 0; offset < reader->layout.thread.size + STATE_TAIL; offset += PV_WORD)
            pv_object_may_refer(reader, pv_object_word(reader, state->address + offset), label);
    }
}

void pv_python_list_roots(struct pv_heap_reader *base, pv_roots *roots)
{
    struct pv_object_reader *reader = pv_object_reader_of(base);
    list_threads(reader, roots);
    pv_address interpreter = pv_object_word(reader, reader->python->interpreters);
    for (int i = 0; interpreter && i < PV_PYTHON_INTERPRETER_LIMIT; i++) {
        list_modules(reader, interpreter, false, roots);
        list_modules(reader, interpreter, true, roots);
        interpreter = pv_object_word(reader, interpreter + reader->layout.interpreter.next);
    }
}
