#include "runtime/cpython/objects/locals.h"

#include "runtime/cpython/objects/repr.h"

enum {
    VARIABLE_LIMIT = 4096, /* in one frame */
    /* Objects and variables for one thread, which may be paused meanwhile, or for all tasks. */
    WORK_LIMIT = 200000,
    /* Other threads may be changing a container. */
    ATTEMPTS = 4,
    /* From a code object's flags and its kinds of variable. */
    HAS_VARARGS = 0x04,
    HAS_VARKEYWORDS = 0x08,
    IN_CELL = 0x40 | 0x80,
};

struct variable {
    pv_address name, slot;
    bool is_argument, is_in_cell;
};

struct variables {
    PV_ARRAY(struct variable) list;
    pv_address next_slot;
};

static void variables_release(struct variables *variables)
{
    PV_ARRAY_RELEASE(&variables->list);
}

static uint32_t count_arguments(const struct pv_heap *heap, pv_address code)
{
    const struct pv_python *python = &heap->python;
    const struct pv_heap_layout *layout = heap->layout;
    uint64_t flags = pv_python_word(python, code + layout->variables.flags);
    uint32_t count = (uint32_t)pv_python_word(python, code + layout->variables.positional_count);
    if (layout->variables.keyword_count)
        count += (uint32_t)pv_python_word(python, code + layout->variables.keyword_count);
    return count + !!(flags & HAS_VARARGS) + !!(flags & HAS_VARKEYWORDS);
}

/* Before 3.11 an argument that is kept in a cell has two slots. Names are interned. */
static bool move_to_cell(struct variables *variables, const struct variable *cell)
{
    PV_EACH (known, &variables->list) {
        if (!known->is_argument)
            break;
        if (known->name == cell->name) {
            *known = (struct variable){cell->name, cell->slot, true, true};
            return true;
        }
    }
    return false;
}

static void list_names(struct pv_heap *heap, pv_address field, bool are_cells,
                       struct variables *variables)
{
    struct pv_python_items names;
    if (!pv_heap_tuple(heap, pv_heap_word(heap, field), &names))
        return;
    for (uint64_t i = 0; i < names.count && variables->list.count < VARIABLE_LIMIT; i++) {
        struct variable variable = {pv_heap_item(heap, &names, i),
                                    variables->next_slot + i * sizeof(pv_address), false,
                                    are_cells};
        if (!variable.name)
            break;
        if (!are_cells || !move_to_cell(variables, &variable))
            PV_PUSH(&variables->list, variable);
    }
    variables->next_slot += names.count * sizeof(pv_address);
}

static void list_variables(struct pv_heap *heap, pv_address frame, pv_address code,
                           struct variables *variables)
{
    const struct pv_python *python = &heap->python;
    const struct pv_heap_layout *layout = heap->layout;
    variables->next_slot = frame + (layout->variables.slots ?: python->layout.frame.size);
    list_names(heap, code + layout->variables.names, false, variables);
    uint32_t arguments = count_arguments(heap, code);
    for (size_t i = 0; i < variables->list.count; i++)
        variables->list.items[i].is_argument = i < arguments;
    if (!layout->variables.kinds) {
        list_names(heap, code + layout->variables.cell_names, true, variables);
        list_names(heap, code + layout->variables.free_names, true, variables);
        return;
    }
    pv_address kind =
        pv_heap_word(heap, code + layout->variables.kinds) + python->layout.bytes.data;
    PV_EACH (variable, &variables->list)
        variable->is_in_cell = pv_python_word(python, kind++) & IN_CELL;
}

bool pv_locals_find(struct pv_heap *heap, pv_address code, const char *name,
                    struct pv_variable_place *place)
{
    PV_AUTO(variables) variables = {0};
    PV_AUTO(pv_text) text = {0};
    list_variables(heap, 0, code, &variables);
    PV_EACH (variable, &variables.list) {
        pv_text_cut(&text, 0);
        if (!pv_python_read_name(&heap->python, variable->name, &text) ||
            strcmp(pv_text_string(&text), name) != 0)
            continue;
        *place =
            (struct pv_variable_place){variable->slot, variable->is_argument, variable->is_in_cell};
        return true;
    }
    return false;
}

/* Sets the local's address, which is 0 if it is unbound, and appends its value. */
static bool read_value_once(struct pv_repr *repr, const struct variable *variable,
                            struct pv_runtime_local *local)
{
    struct pv_heap *heap = repr->heap;
    if (!PV_VALIDATED_GET(&heap->reader, variable->slot, &local->address))
        return false;
    local->address &= ~(pv_address)heap->python.layout.frame.code_tag_mask;
    /* An inlined comprehension may borrow a cell's slot for a plain variable. */
    if (variable->is_in_cell && pv_heap_is(heap, local->address, "cell")) {
        local->address = pv_heap_word(heap, local->address + heap->layout->any.body);
        repr->is_mutable = true;
    }
    return !local->address || pv_repr_add(repr, local->address);
}

static bool read_value(struct pv_heap *heap, const struct pv_read_set *suspension,
                       const struct variable *variable, struct pv_runtime_local *local,
                       struct pv_runtime_locals *locals)
{
    size_t mark = pv_validated_mark(&heap->reader);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct pv_repr repr = {heap, &locals->text, .end = local->value + locals->value_size};
        bool is_read = read_value_once(&repr, variable, local);
        const struct pv_read_set parts[] = {suspension ? *suspension : (struct pv_read_set){0},
                                            pv_validated_since(&heap->reader, mark)};
        bool may_change = repr.is_mutable || suspension;
        locals->work += repr.steps;
        if (is_read && (!may_change || pv_validated_confirm(&heap->reader, parts, PV_COUNT(parts))))
            return true;
        pv_text_cut(&locals->text, local->value);
        pv_validated_retry(&heap->reader, mark);
    }
    return false;
}

static void add_variable(struct pv_heap *heap, const struct variable *variable,
                         const struct pv_locals_source *source, struct pv_runtime_locals *locals)
{
    struct pv_runtime_local local = {
        .frame = source->index,
        .is_argument = variable->is_argument,
        .name = pv_text_length(&locals->text),
    };
    if (!pv_python_read_name(&heap->python, variable->name, &locals->text))
        return;
    pv_text_add_bytes(&locals->text, "", 1);
    local.value = pv_text_length(&locals->text);
    if (locals->work++ > WORK_LIMIT || source->is_moving ||
        !read_value(heap, source->suspension, variable, &local, locals)) {
        local.address = 0;
        pv_text_add(&locals->text, "<unreadable>");
    } else if (!local.address) {
        pv_text_cut(&locals->text, local.name);
        return;
    }
    pv_text_add_bytes(&locals->text, "", 1);
    PV_PUSH(&locals->list, local);
}

/* C code keeps the variables of a frame that it runs elsewhere. */
static bool has_variables(struct pv_heap *heap, pv_address address)
{
    struct pv_frame_bytes copy = {0};
    struct pv_python_frame frame;
    return !pv_heap_frame(heap, address, &copy, &frame) || !frame.is_run_by_c;
}

void pv_locals_read(struct pv_heap *heap, const struct pv_locals_source *source,
                    struct pv_runtime_locals *locals)
{
    if (locals->work > WORK_LIMIT)
        return;
    size_t mark = pv_validated_mark(&heap->reader);
    PV_AUTO(variables) variables = {0};
    if (has_variables(heap, source->frame))
        list_variables(heap, source->frame, source->code, &variables);
    PV_EACH (variable, &variables.list) {
        add_variable(heap, variable, source, locals);
        pv_validated_drop(&heap->reader, mark);
    }
    locals->frames_read = source->index + 1;
}
