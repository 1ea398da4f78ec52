/* Launches PyPy with the bootstrap, and reads the stacks that its _vmprof then writes. */
#include "base/alloc.h"
#include "base/log.h"
#include "runtime/pypy/bootstrap.h"
#include "runtime/pypy/instance.h"

struct launch {
    struct pv_runtime_launch base;
    struct pv_pypy_command command;
    struct pv_pypy_bootstrap bootstrap;
    struct pv_map instances;
};

static void free_launch(struct pv_runtime_launch *base)
{
    struct launch *launch = (struct launch *)base;
    pv_pypy_bootstrap_release(&launch->bootstrap);
    pv_pypy_command_release(&launch->command);
    pv_map_release(&launch->instances);
    free(launch);
}

static struct pv_error *prepare(char *const *command, bool follows_forks,
                                struct pv_runtime_launch **prepared)
{
    struct launch *launch = PV_NEW(struct launch);
    if (!pv_pypy_command_parse(&launch->command, command)) {
        free_launch(&launch->base);
        return NULL;
    }
    struct pv_error *error =
        pv_pypy_bootstrap_open(&launch->bootstrap, &launch->command, follows_forks);
    launch->base = (struct pv_runtime_launch){&pv_launched_pypy_runtime,
                                              launch->command.words.items, launch->bootstrap.gate};
    *prepared = &launch->base;
    return error;
}

static void note_start(struct pv_runtime_launch *launch)
{
    pv_pypy_bootstrap_note_start(&((struct launch *)launch)->bootstrap);
}

static bool has_arrived(const struct pv_runtime_launch *launch)
{
    return pv_pypy_bootstrap_has_arrived(&((const struct launch *)launch)->bootstrap);
}

static void open_gate(struct pv_runtime_launch *launch)
{
    pv_pypy_bootstrap_release(&((struct launch *)launch)->bootstrap);
}

static struct pv_runtime *connect_to(struct pv_runtime_launch *base, struct pv_threads *threads)
{
    struct launch *launch = (struct launch *)base;
    struct pv_pypy_instance *instance =
        pv_pypy_instance_open(threads, launch->bootstrap.output, &launch->instances);
    return instance ? &instance->runtime : NULL;
}

static void learn(struct pv_pypy_instance *instance, const struct pv_vmprof_record *record,
                  bool is_certain)
{
    pv_pypy_codes_learn(instance->codes, record->name.id, record->name.function, record->name.file,
                        record->name.line, is_certain);
}

static void learn_unwritten(void *context, struct pv_cursor bytes)
{
    struct pv_pypy_instance *instance = context;
    struct pv_vmprof_dialect dialect = instance->dialect;
    struct pv_vmprof_record record;
    while (pv_vmprof_read(&dialect, &bytes, &record) == PV_VMPROF_READ &&
           record.kind == PV_VMPROF_CODE)
        learn(instance, &record, false);
}

/* False while the buffers' place is not known. */
static bool peek(struct pv_pypy_instance *instance)
{
    pv_pypy_output_peek(&instance->output, instance->threads->process, learn_unwritten, instance);
    return instance->output.buffers;
}

/* Takes all but the stacks, and returns the part that holds whole records. */
static struct pv_cursor learn_written(struct pv_pypy_instance *instance, struct pv_cursor bytes)
{
    struct pv_cursor rest = bytes;
    struct pv_vmprof_record record;
    enum pv_vmprof_outcome outcome;
    while ((outcome = pv_vmprof_read(&instance->dialect, &rest, &record)) == PV_VMPROF_READ)
        if (record.kind == PV_VMPROF_CODE)
            learn(instance, &record, true);
        else if (record.kind == PV_VMPROF_META)
            pv_pypy_instance_take_message(instance, record.meta.key, record.meta.value);
    instance->is_damaged = outcome == PV_VMPROF_DAMAGED;
    if (instance->is_damaged)
        pv_log_note("the samples of PyPy process %d cannot be read from here on, as something "
                    "else wrote among them",
                    instance->threads->process->pid);
    return pv_cursor_over(bytes.next, bytes.left - rest.left);
}

static void inherit_names(struct pv_pypy_instance *instance)
{
    struct pv_pypy_instance *parent = pv_map_pointer(instance->relatives, instance->parent_inode);
    if (parent)
        pv_pypy_codes_inherit(instance->codes, parent->codes);
    instance->parent_inode = 0;
}

static void list_stacks(struct pv_pypy_instance *instance, struct pv_vmprof_dialect dialect,
                        struct pv_cursor bytes, struct pv_runtime_reports *reports)
{
    for (struct pv_vmprof_record record;
         pv_vmprof_read(&dialect, &bytes, &record) == PV_VMPROF_READ;) {
        if (record.kind != PV_VMPROF_STACK)
            continue;
        pv_vmprof_stack_decode(&instance->decoded, &instance->dialect, record.stack.entries);
        size_t first = reports->frames.frames.count;
        pv_inner_tid owner = pv_pypy_instance_interpret(instance, &reports->frames);
        struct pv_runtime_report report = {
            .thread = owner.value ? pv_threads_find_inner(instance->threads, owner) : NULL,
            .is_truncated = !owner.value && instance->decoded.is_truncated,
            .first_frame = first,
            .frame_count = reports->frames.frames.count - first,
        };
        if (report.thread || !owner.value)
            PV_PUSH(&reports->list, report);
    }
}

/* Names come first, as a stack may be written before those of its code. Each is in one place or
 * the other when they are read in this order. */
static bool read_reports(struct pv_runtime *runtime, struct pv_runtime_reports *reports)
{
    struct pv_pypy_instance *instance = pv_pypy_instance_of(runtime);
    bool has_peeked = peek(instance);
    struct pv_vmprof_dialect before = instance->dialect;
    struct pv_cursor bytes = pv_pypy_output_read(&instance->output);
    bytes = instance->is_damaged ? pv_cursor_over("", 0) : learn_written(instance, bytes);
    /* The process may be gone by the next tick. */
    if (!has_peeked)
        peek(instance);
    if (instance->parent_inode)
        inherit_names(instance);

    reports->list.count = reports->frames.frames.count = 0;
    list_stacks(instance, before, bytes, reports);
    pv_pypy_output_consume(&instance->output,
                           instance->is_damaged ? instance->output.unread.count : bytes.left);
    return instance->announced.count != 0;
}

static uint64_t thread_id(struct pv_runtime *runtime, const struct pv_thread *thread)
{
    return pv_pypy_instance_thread_id(pv_pypy_instance_of(runtime), thread);
}

const struct pv_runtime_self_sampler pv_pypy_self_sampler = {
    .name = "vmprof",
    .module = "_vmprof",
    .signal = PV_PYPY_SIGNAL,
    .prepare = prepare,
    .note_start = note_start,
    .has_arrived = has_arrived,
    .open_gate = open_gate,
    .free_launch = free_launch,
    .connect = connect_to,
    .read = read_reports,
    .thread_id = thread_id,
};
