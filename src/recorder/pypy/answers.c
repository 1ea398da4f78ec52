#include "recorder/pypy/answers.h"

#include "base/clock.h"
#include "base/log.h"

static struct pv_pypy_instance *instance_of(const struct pv_answers *answers)
{
    return pv_pypy_instance_of(answers->requests.target->runtime);
}

static void learn(struct pv_answers *answers, const struct pv_vmprof_record *record,
                  bool is_certain)
{
    pv_pypy_codes_learn(instance_of(answers)->codes, record->name.id, record->name.function,
                        record->name.file, record->name.line, is_certain);
}

static void learn_unwritten(void *context, struct pv_cursor bytes)
{
    struct pv_answers *answers = context;
    struct pv_vmprof_dialect dialect = answers->dialect;
    struct pv_vmprof_record record;
    while (pv_vmprof_read(&dialect, &bytes, &record) == PV_VMPROF_READ &&
           record.kind == PV_VMPROF_CODE)
        learn(answers, &record, false);
}

/* False while the buffers' place is not known. */
static bool peek(struct pv_answers *answers)
{
    struct pv_pypy_instance *instance = instance_of(answers);
    pv_pypy_outlet_peek(&instance->outlet, instance->threads->process, learn_unwritten, answers);
    return instance->outlet.buffers;
}

/* Takes all but the stacks, and returns the part that holds whole records. */
static struct pv_cursor learn_written(struct pv_answers *answers, struct pv_cursor bytes)
{
    struct pv_cursor rest = bytes;
    struct pv_vmprof_record record;
    enum pv_vmprof_outcome outcome;
    while ((outcome = pv_vmprof_read(&answers->dialect, &rest, &record)) == PV_VMPROF_READ)
        if (record.kind == PV_VMPROF_CODE)
            learn(answers, &record, true);
        else if (record.kind == PV_VMPROF_META)
            pv_pypy_instance_hear(instance_of(answers), record.meta.key, record.meta.value);
    answers->is_damaged = outcome == PV_VMPROF_DAMAGED;
    if (answers->is_damaged)
        pv_log_note("the samples of PyPy process %d cannot be read from here on, as something "
                    "else wrote among them",
                    answers->requests.target->process->pid);
    return pv_cursor_over(bytes.next, bytes.left - rest.left);
}

static pv_inner_tid interpret(struct pv_answers *answers, struct pv_cursor entries)
{
    pv_vmprof_stack_decode(&answers->decoded, &answers->dialect, entries);
    answers->stack.frames.count = 0;
    PV_EACH (frame, &answers->decoded.frames)
        PV_PUSH(&answers->stack.frames, (struct pv_runtime_frame){.code = frame->id});
    return pv_pypy_instance_interpret(instance_of(answers), &answers->stack);
}

/* Hands on the stacks that tell their thread or else, given `stand_in`, those that do not. Returns
 * whether it left any out. */
static bool hand_on(struct pv_answers *answers, struct pv_vmprof_dialect dialect,
                    struct pv_cursor bytes, const struct pv_thread *stand_in)
{
    const struct pv_pypy_instance *instance = instance_of(answers);
    bool has_others = false;
    for (struct pv_vmprof_record record;
         pv_vmprof_read(&dialect, &bytes, &record) == PV_VMPROF_READ;) {
        if (record.kind != PV_VMPROF_STACK)
            continue;
        pv_inner_tid owner = interpret(answers, record.stack.entries);
        if (!owner.value == !stand_in) {
            has_others = true;
            continue;
        }
        const struct pv_thread *thread =
            stand_in ?: pv_threads_find_inner(instance->threads, owner);
        if (!thread)
            continue;
        answers->stack.thread_id = pv_pypy_instance_thread_id(instance, thread);
        bool is_truncated = stand_in && answers->decoded.is_truncated;
        pv_signal_requests_answer(&answers->requests, thread, &answers->stack,
                                  is_truncated ? PV_LOSS_TRUNCATED : PV_LOSS_NONE);
    }
    return has_others;
}

/* Names come first, as a stack may be written before those of its code. Each is in one place or
 * the other when they are read in this order. */
void pv_answers_collect(struct pv_answers *answers)
{
    struct pv_pypy_instance *instance = instance_of(answers);
    bool has_peeked = peek(answers);
    struct pv_vmprof_dialect before = answers->dialect;
    struct pv_cursor bytes = pv_pypy_outlet_read(&instance->outlet);
    bytes = answers->is_damaged ? pv_cursor_over("", 0) : learn_written(answers, bytes);
    /* The process may be gone by the next tick. */
    if (!has_peeked)
        peek(answers);

    bool has_ownerless = hand_on(answers, before, bytes, NULL);
    pv_signal_requests_review(&answers->requests);
    const struct pv_thread *unheard =
        has_ownerless ? pv_signal_requests_find_unheard(&answers->requests) : NULL;
    if (unheard)
        hand_on(answers, before, bytes, unheard);
    pv_signal_requests_settle(&answers->requests, pv_clock_now());
    pv_pypy_outlet_consume(&instance->outlet,
                           answers->is_damaged ? instance->outlet.unread.count : bytes.left);
}

void pv_answers_end(struct pv_answers *answers, enum pv_loss loss)
{
    pv_signal_requests_end(&answers->requests, loss);
    pv_vmprof_stack_release(&answers->decoded);
    PV_ARRAY_RELEASE(&answers->stack.frames);
}
