#include "runtime/cpython/labels/compile.h"

#include <ctype.h>

#include "base/alloc.h"
#include "runtime/cpython/objects/locals.h"

static const struct {
    char sign;
    bool is_closed, is_number;
    enum pv_step_kind kind;
} signs[] = {
    {'.', .kind = PV_STEP_ATTRIBUTE},
    {'?', .kind = PV_STEP_HAS_ATTRIBUTE},
    {':', .kind = PV_STEP_SLOT},
    {'^', .kind = PV_STEP_FREE_VARIABLE},
    {'<', .is_closed = true, .kind = PV_STEP_HAS_TYPE},
    {'[', .is_closed = true, .kind = PV_STEP_KEY},
    {'[', .is_closed = true, .is_number = true, .kind = PV_STEP_ITEM},
    {'#', .is_number = true, .kind = PV_STEP_WORD},
    {'%', .is_number = true, .kind = PV_STEP_TASK_WORD},
};

static bool add_name(struct pv_compiler *compiler, const char *name, size_t size,
                     struct pv_step_plan *step)
{
    __u64 words[PV_LONGEST_LABEL_VARIABLE / sizeof(__u64) + 1] = {0};
    size = PV_MIN(size, (size_t)PV_LONGEST_LABEL_VARIABLE);
    memcpy(words, name, size);
    size_t count = size / sizeof(*words) + 1, start = 0;
    __u64 *names = compiler->plan->names;
    while (start + count <= compiler->name_count &&
           memcmp(names + start, words, count * sizeof(*words)) != 0)
        start++;
    if (start + count > compiler->name_count) {
        start = compiler->name_count;
        compiler->is_full = start + count > PV_PLAN_NAME_WORDS;
        if (compiler->is_full)
            return false;
        memcpy(names + start, words, count * sizeof(*words));
        compiler->name_count += count;
    }
    step->size = (__u8)size;
    step->argument = (__u16)start;
    return true;
}

static bool add_step(struct pv_compiler *compiler, struct pv_step_plan step)
{
    compiler->is_full = compiler->step_count == PV_PLAN_STEPS;
    if (!compiler->is_full)
        compiler->plan->steps[compiler->step_count++] = step;
    return !compiler->is_full;
}

static bool parse_variable(const char *name, struct pv_heap *heap, pv_address code,
                           struct pv_step_plan *step)
{
    struct pv_variable_place place;
    if (!heap || !pv_locals_find(heap, code, name, &place) || place.offset > UINT16_MAX)
        return false;
    *step =
        (struct pv_step_plan){PV_STEP_VARIABLE, place.is_in_cell, .argument = (__u16)place.offset};
    return true;
}

static bool parse_step(struct pv_compiler *compiler, const char *text, struct pv_heap *heap,
                       pv_address code, struct pv_step_plan *step)
{
    if (*text == '@') {
        step->kind = PV_STEP_SUBJECT;
        return true;
    }
    for (size_t i = 0; i < PV_COUNT(signs); i++) {
        if (signs[i].sign != *text || signs[i].is_number != !!isdigit(text[1]))
            continue;
        step->kind = signs[i].kind;
        if (signs[i].is_number) {
            step->argument = (__u16)strtoul(text + 1, NULL, 10);
            return true;
        }
        size_t size = strlen(text) - 1 - signs[i].is_closed;
        if (text[size] == '*') {
            step->kind = PV_STEP_KEY_PREFIX;
            size--;
        }
        return add_name(compiler, text + 1, size, step);
    }
    return parse_variable(text, heap, code, step);
}

/* Adds the steps between two spaces. The last of them has no `otherwise` yet. */
static bool add_choice(struct pv_compiler *compiler, char *text, struct pv_heap *heap,
                       pv_address code)
{
    size_t first = compiler->step_count;
    for (char *word; (word = strsep(&text, "/"));) {
        struct pv_step_plan step = {0};
        if (!parse_step(compiler, word, heap, code, &step))
            return false;
        step.otherwise = text ? (__u16)(compiler->step_count + 1) : 0;
        if (!add_step(compiler, step))
            return false;
    }
    for (size_t i = first; i < compiler->step_count; i++)
        compiler->plan->steps[i].next = (__u16)compiler->step_count;
    return true;
}

/* Adds the steps between two bars. */
static bool add_chain(struct pv_compiler *compiler, char *text, bool is_last, struct pv_heap *heap,
                      pv_address code)
{
    size_t first = compiler->step_count;
    for (char *word; (word = strsep(&text, " "));)
        if (*word && !add_choice(compiler, word, heap, code))
            return false;
    for (size_t i = first; i < compiler->step_count; i++) {
        struct pv_step_plan *step = &compiler->plan->steps[i];
        if (step->next == compiler->step_count)
            step->next = PV_QUERY_DONE;
        if (!step->otherwise)
            step->otherwise = is_last ? PV_QUERY_FAILED : (__u16)compiler->step_count;
    }
    return true;
}

static size_t begin(struct pv_compiler *compiler)
{
    compiler->is_full = false;
    return compiler->step_count = PV_MAX(compiler->step_count, (size_t)PV_FIRST_STEP);
}

uint16_t pv_compile(struct pv_compiler *compiler, const char *query, struct pv_heap *heap,
                    pv_address code)
{
    size_t first = begin(compiler);
    if (!query)
        return 0;
    PV_AUTO_FREE char *copy = pv_strdup(query);
    for (char *rest = copy, *chain; (chain = strsep(&rest, "|"));) {
        if (!add_chain(compiler, chain, !rest, heap, code)) {
            compiler->step_count = first;
            return 0;
        }
    }
    return (uint16_t)first;
}

uint16_t pv_compile_name(struct pv_compiler *compiler, const char *name)
{
    size_t first = begin(compiler);
    struct pv_step_plan step = {.kind = PV_STEP_KEY};
    return add_name(compiler, name, strlen(name), &step) && add_step(compiler, step)
               ? (uint16_t)first
               : 0;
}
