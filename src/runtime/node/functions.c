#include "runtime/node/functions.h"

#include "runtime/node/strings.h"

/* A ScopeInfo is a row of words, most of which are there only if its flags say so. */
enum {
    FLAGS = 0,
    LOCAL_COUNT = 2,
    POSITION = 3,

    HAS_CLASS_VARIABLE = 1 << 10,
    HAS_NAME = 3 << 12,
    HAS_INFERRED_NAME = 1 << 14,

    INLINED_NAME_LIMIT = 75, /* from there on, one hash table has the names of the locals */

    DEBUG_INFO_SCRIPT = 24,
    SCRIPT_FUNCTIONS = 88,
};

struct scope {
    pv_node_value name, inferred_name;
    int32_t start;
};

static pv_node_value slot(struct pv_node_heap *heap, pv_node_value scope_info, int64_t index)
{
    return pv_node_field(heap, scope_info, (index + 1) * PV_NODE_WORD);
}

static struct scope read_scope(struct pv_node_heap *heap, pv_node_value info)
{
    uint64_t flags = slot(heap, info, FLAGS) >> heap->layout.scope.flags_shift;
    int64_t locals = (uint32_t)pv_node_smi(slot(heap, info, LOCAL_COUNT));
    int64_t next = heap->layout.scope.first_variable + (locals < INLINED_NAME_LIMIT ? locals : 1) +
                   locals + !!(flags & HAS_CLASS_VARIABLE);
    struct scope scope = {0};
    if (flags & HAS_NAME) {
        scope.name = slot(heap, info, next);
        next += 2;
    }
    if (flags & HAS_INFERRED_NAME)
        scope.inferred_name = slot(heap, info, next++);
    pv_node_value start =
        slot(heap, info, heap->layout.scope.first_variable > POSITION ? POSITION : next);
    scope.start = pv_node_is_smi(start) ? pv_node_smi(start) : -1;
    return scope;
}

static pv_node_value script_of(struct pv_node_heap *heap, pv_node_value info)
{
    pv_node_value script = pv_node_field(heap, info, heap->layout.function.script);
    if (pv_node_as(heap, script, heap->layout.types.debug_info))
        script = pv_node_field(heap, script, DEBUG_INFO_SCRIPT);
    return pv_node_as(heap, script, heap->layout.types.script);
}

/* A dead function's memory can be as it was, while its name and script are others' by now. The
 * script lists its functions weakly, by an index that follows each one's flags. */
static bool is_alive(struct pv_node_heap *heap, pv_node_value info, pv_node_value script)
{
    uint64_t index = pv_node_field(heap, info, heap->layout.function.flags) >> 32;
    return pv_node_element(heap, pv_node_field(heap, script, SCRIPT_FUNCTIONS), (int64_t)index) ==
           info;
}

/* A missing name is a Smi or `undefined`. What has no type at all has just been moved. */
static bool add_name(struct pv_node_heap *heap, pv_node_value name, struct pv_text *text)
{
    return pv_node_is_smi(name) || pv_node_string_add(heap, name, text) ||
           pv_node_type(heap, name) == heap->layout.types.oddball;
}

/* Read only once, as the string may be young, and so is soon another if the script dies. */
static const char *name_script(struct pv_node_reader *reader,
                               const struct pv_node_function *function)
{
    const char *known = pv_node_names_find_script(&reader->names, function->source.key);
    if (known)
        return known;
    PV_AUTO(pv_text) text = {0};
    pv_node_value name = pv_node_field(&reader->heap, function->script, PV_NODE_SCRIPT_NAME);
    return add_name(&reader->heap, name, &text)
               ? pv_node_names_add_script(&reader->names, function->source.key,
                                          pv_text_string(&text))
               : NULL;
}

bool pv_node_function_read(struct pv_node_reader *reader, pv_node_value info,
                           struct pv_node_function *function)
{
    struct pv_node_heap *heap = &reader->heap;
    const struct pv_node_layout *layout = &heap->layout;
    if (!pv_node_as(heap, info, layout->types.function_info))
        return false;
    pv_node_value scope_info = pv_node_field(heap, info, layout->function.scope_info);
    function->script = script_of(heap, info);
    if (!function->script || !pv_node_as(heap, scope_info, layout->types.scope_info))
        return false;
    struct scope scope = read_scope(heap, scope_info);
    function->source = pv_node_source_of(heap, function->script);
    const char *file = name_script(reader, function);
    PV_AUTO(pv_text) name = {0};
    if (!file || !add_name(heap, scope.name, &name) ||
        (!pv_text_length(&name) && !add_name(heap, scope.inferred_name, &name)))
        return false;
    int32_t first_line = pv_node_lines_find(&reader->lines, heap, &function->source, scope.start);
    if (!is_alive(heap, info, function->script))
        return false;
    function->name = pv_node_names_add(&reader->names, pv_text_string(&name), file, first_line);
    return true;
}

pv_node_value pv_node_bytecode_in(struct pv_node_heap *heap, pv_node_value data)
{
    const struct pv_node_layout *layout = &heap->layout;
    int32_t type = pv_node_type(heap, data);
    if (type == layout->types.code) {
        data = pv_node_field(heap, data, layout->code.data);
        type = pv_node_type(heap, data);
    }
    if (type == layout->types.interpreter_data) {
        data = pv_node_field(heap, data, PV_NODE_FIRST_FIELD);
        type = pv_node_type(heap, data);
    }
    return type == layout->types.bytecode ? data : 0;
}
