#include "runtime/cpython/labels/planner.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "runtime/cpython/objects/locals.h"
#include "runtime/cpython/tasks/futures.h"

enum {
    ROW_LIMIT = 1 << 16, /* code objects whose rows are remembered */
    SEARCH_SPACING = 50, /* while modules are imported, searches get this small a share of time */
    LONGEST_VERSION = 32,
};

#define SHORTEST_SEARCH_GAP (10 * PV_MILLISECOND)

/* No other plan has had the same, in any process. */
static void restamp(struct pv_planner *planner)
{
    struct pv_label_plan *plan = planner->compiler.plan;
    plan->stamp = pv_hash_pair(plan->stamp, (uint64_t)pv_clock_now()) | 1;
}

static uint16_t compile(struct pv_planner *planner, const char *query)
{
    return pv_compile(&planner->compiler, query, NULL, 0);
}

void pv_planner_begin(struct pv_planner *planner, struct pv_label_plan *plan)
{
    const struct pv_wanted_labels *options = planner->options;
    planner->compiler.plan = plan;
    plan->stamp = (uint64_t)planner->python->process->pid;
    plan->layout = planner->python->layout;
    plan->heap = *planner->python->heap_layout;
    plan->wants_requests = options->requests;
    plan->wants_awaiters = options->awaiters;
    for (size_t i = 0; i < options->variable_count; i++)
        plan->variables[i] = pv_compile_name(&planner->compiler, options->variables[i]);
    for (size_t i = 0; i < PV_COUNT(plan->callbacks); i++)
        plan->callbacks[i] = compile(planner, pv_asyncio_queries.callbacks[i]);
    plan->awaiter = compile(planner, pv_asyncio_queries.awaiter);
    plan->generator = compile(planner, pv_asyncio_queries.generator);
    plan->span = compile(planner, pv_tracing_queries.span);
    for (size_t i = 0; i < PV_COUNT(plan->span_fields); i++)
        plan->span_fields[i] = compile(planner, pv_tracing_queries.span_fields[i]);
    restamp(planner);
}

void pv_planner_release(struct pv_planner *planner)
{
    pv_map_release(&planner->rows);
}

void pv_planner_note(const struct pv_planner *planner, const char *text)
{
    uint64_t *was_noted = pv_map_slot(planner->noted, pv_hash_bytes(text, strlen(text), 0));
    if (!*was_noted)
        pv_log_note("process %d %s", planner->python->process->pid, text);
    *was_noted = true;
}

static pv_address find_global(const struct pv_planner *planner, const char *module,
                              const char *name)
{
    return pv_python_global(planner->python, planner->python->main_interpreter, module, name);
}

static bool is_known_release(const struct pv_planner *planner, const struct pv_package *package)
{
    pv_address object = find_global(planner, package->module, "__version__");
    PV_AUTO(pv_text) text = {0};
    if (!pv_python_type_is(planner->python, object, "str") ||
        !pv_python_read_name(planner->python, object, &text))
        return true;
    const char *version = pv_text_string(&text);
    if (strverscmp(version, package->first) >= 0 && strverscmp(version, package->beyond) < 0)
        return true;
    PV_AUTO_FREE char *note =
        pv_sprintf("gets no labels from %s %.*s: pitviper knows its releases from %s to before %s",
                   package->name, LONGEST_VERSION, version, package->first, package->beyond);
    pv_planner_note(planner, note);
    return false;
}

static void find_asyncio(struct pv_planner *planner)
{
    struct pv_label_plan *plan = planner->compiler.plan;
    pv_address task_type = find_global(planner, "_asyncio", "Task");
    if (!pv_python_type_has_name(planner->python, task_type, "_asyncio.Task"))
        return;
    if (!plan->heap.task.running) {
        plan->current_tasks = find_global(planner, "_asyncio", "_current_tasks");
        if (!plan->current_tasks)
            return;
    }
    pv_heap_begin(planner->heap, planner->python);
    plan->task_type = task_type;
    plan->future_type = pv_python_word(planner->python, task_type + plan->heap.any.base_type);
    plan->task_start = pv_task_fields_offset(planner->heap, task_type);
    restamp(planner);
}

static void find_tracing(struct pv_planner *planner)
{
    const struct pv_tracing_queries *tracing = &pv_tracing_queries;
    planner->has_found_tracing = find_global(planner, tracing->module, tracing->class);
    if (!planner->has_found_tracing || !is_known_release(planner, &tracing->package))
        return;
    planner->compiler.plan->variables[PV_TRACING_VARIABLE] =
        pv_compile_name(&planner->compiler, tracing->variable);
    restamp(planner);
}

/* A module is listed before it has run, so one more search follows the last import. */
void pv_planner_update(struct pv_planner *planner)
{
    const struct pv_python *python = planner->python;
    bool lacks_asyncio = !planner->compiler.plan->task_type;
    bool lacks_tracing = planner->options->requests && !planner->has_found_tracing;
    int64_t now = pv_clock_now();
    if ((!lacks_asyncio && !lacks_tracing) || now < planner->next_search)
        return;
    pv_address modules =
        pv_python_word(python, python->main_interpreter + python->layout.interpreter.modules);
    uint64_t count = pv_python_word(python, modules + python->heap_layout->dict.used);
    bool is_same = count == planner->module_count;
    if (is_same && planner->are_modules_settled) {
        planner->next_search = now + 10 * SHORTEST_SEARCH_GAP;
        return;
    }
    planner->module_count = count;
    planner->are_modules_settled = is_same;
    int64_t began = pv_clock_thread();
    if (lacks_asyncio)
        find_asyncio(planner);
    if (lacks_tracing)
        find_tracing(planner);
    int64_t cost = pv_clock_thread() - began;
    planner->next_search = now + PV_MAX(cost * SEARCH_SPACING, SHORTEST_SEARCH_GAP);
}

static bool fits(struct pv_planner *planner, const struct pv_framework *row,
                 const struct pv_source_place *place, pv_address code)
{
    if (!planner->options->requests && !row->queries[PV_LABEL_FUTURE])
        return false;
    const char *dot = strrchr(place->function, '.');
    if (row->file)
        return strcmp(dot ? dot + 1 : place->function, row->function) == 0 &&
               strstr(place->file, row->file);
    struct pv_variable_place variable;
    for (size_t i = 0; i < PV_COUNT(row->arguments) && row->arguments[i]; i++)
        if (!pv_locals_find(planner->heap, code, row->arguments[i], &variable) ||
            !variable.is_argument)
            return false;
    return true;
}

/* 1 + the index of its row, or 0. */
static uint64_t classify(struct pv_planner *planner, const struct pv_source_place *place,
                         pv_address code)
{
    pv_heap_begin(planner->heap, planner->python);
    for (const struct pv_framework *row = pv_frameworks; row->file || row->arguments[0]; row++)
        if (fits(planner, row, place, code))
            return (uint64_t)(row - pv_frameworks) + 1;
    return 0;
}

/* These give an anchor's index, or else one of these. */
enum {
    NO_ANCHOR = -1,
    NO_ROOM = -2,
};

static int find_anchor(const struct pv_planner *planner, const struct pv_code *code)
{
    const struct pv_label_plan *plan = planner->compiler.plan;
    for (int i = 0; i < (int)plan->anchor_count; i++)
        if (plan->anchors[i].code == code->address &&
            planner->anchors[i].identity == code->identity)
            return i;
    return NO_ANCHOR;
}

/* A function of the same name in the same file lacks the variables. */
static int add_anchor(struct pv_planner *planner, const struct pv_framework *row,
                      const struct pv_code *code)
{
    struct pv_compiler *compiler = &planner->compiler;
    struct pv_label_plan *plan = compiler->plan;
    if (plan->anchor_count == PV_PLAN_ANCHORS)
        return NO_ROOM;
    struct pv_anchor anchor = {code->address, .is_outermost = row->is_outermost,
                               .has_own_task = row->has_own_task};
    size_t step_count = compiler->step_count;
    pv_heap_begin(planner->heap, planner->python);
    for (int field = 0; field < PV_ANCHOR_FIELDS; field++) {
        anchor.queries[field] =
            pv_compile(compiler, row->queries[field], planner->heap, code->address);
        if (row->queries[field] && !anchor.queries[field]) {
            compiler->step_count = step_count;
            return compiler->is_full ? NO_ROOM : NO_ANCHOR;
        }
    }
    if (row->package && !is_known_release(planner, row->package)) {
        planner->refuses_paths |= row->queries[PV_LABEL_ROUTE] != NULL;
        compiler->step_count = step_count;
        return NO_ANCHOR;
    }
    int index = (int)plan->anchor_count++;
    plan->anchors[index] = anchor;
    planner->anchors[index].framework = row;
    planner->anchors[index].identity = code->identity;
    planner->anchor_filter |= pv_anchor_bits(code->address);
    restamp(planner);
    planner->next_search = 0;
    pv_planner_update(planner);
    return index;
}

static const struct pv_framework *row_of(struct pv_planner *planner, struct pv_codes *codes,
                                         const struct pv_runtime_frame *frame)
{
    const uint64_t *known = pv_map_find(&planner->rows, frame->identity);
    uint64_t number = known ? *known : 0;
    struct pv_source_place place;
    if (!known && pv_codes_describe(codes, frame, &place)) {
        const struct pv_code *code = pv_map_pointer(&codes->by_address, frame->code);
        if (planner->rows.count >= ROW_LIMIT)
            pv_map_clear(&planner->rows);
        number = classify(planner, &place, code->address);
        *pv_map_slot(&planner->rows, frame->identity) = number;
    }
    return number ? &pv_frameworks[number - 1] : NULL;
}

bool pv_planner_see(struct pv_planner *planner, struct pv_codes *codes,
                    const struct pv_runtime_frame *frame, struct pv_sighting *sighting)
{
    sighting->has_unknown_code |= !frame->identity;
    const struct pv_framework *row = row_of(planner, codes, frame);
    const struct pv_code *code = row ? pv_map_pointer(&codes->by_address, frame->code) : NULL;
    if (!code)
        return false;
    bool is_needed = row->file || !sighting->stack_has_request;
    int index = find_anchor(planner, code);
    if (index == NO_ANCHOR && is_needed) {
        index = add_anchor(planner, row, code);
        if (index == NO_ANCHOR)
            *pv_map_slot(&planner->rows, frame->identity) = 0;
    }
    sighting->lacks_room |= index == NO_ROOM;
    if (index < 0)
        return false;
    sighting->present |= 1U << index;
    sighting->needed |= (uint32_t)is_needed << index;
    sighting->stack_has_request |= row->queries[PV_LABEL_NAME] != NULL;
    return is_needed;
}

void pv_planner_see_globals(struct pv_planner *planner, struct pv_codes *codes)
{
    const struct pv_python *python = planner->python;
    pv_codes_begin_walk(codes);
    for (const struct pv_framework *row = pv_frameworks; row->file || row->arguments[0]; row++) {
        pv_address function = row->module ? find_global(planner, row->module, row->function) : 0;
        if (!function || !pv_python_type_is(python, function, "function"))
            continue;
        const struct pv_code *code = pv_codes_get(
            codes, pv_python_word(python, function + python->heap_layout->function.code),
            PV_MOTION_STILL);
        if (!code)
            continue;
        struct pv_runtime_frame frame = {.code = code->address, .identity = code->identity};
        pv_planner_see(planner, codes, &frame, &(struct pv_sighting){0});
    }
}

bool pv_planner_approve(struct pv_planner *planner, const struct pv_sighting *sighting,
                        uint32_t seen)
{
    uint32_t stale = seen & ~sighting->present;
    if (stale && sighting->has_unknown_code)
        return false;
    for (int i = 0; stale && i < PV_PLAN_ANCHORS; i++)
        if (stale >> i & 1)
            planner->compiler.plan->anchors[i].code = 0;
    if (stale)
        restamp(planner);
    return !stale && !(sighting->needed & ~seen) && !sighting->lacks_room;
}
