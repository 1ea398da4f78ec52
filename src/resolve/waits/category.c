#include "resolve/waits/category.h"

#include "target/syscall/syscalls.h"

enum {
    /* A thread that vies for the GIL is nearly always seen waiting once in so many captures. */
    CONTENTION_MEMORY = 6
};

static const enum pv_category category_by_wait[] = {
    [PV_WAIT_OTHER] = PV_CATEGORY_IO,
    [PV_WAIT_FUTEX] = PV_CATEGORY_LOCK,
    [PV_WAIT_LOCK] = PV_CATEGORY_LOCK,
    [PV_WAIT_TIME] = PV_CATEGORY_SLEEP,
};

static bool is_in_call(const struct pv_capture *capture)
{
    return capture->syscall && capture->syscall->number >= 0;
}

static enum pv_syscall_wait wait_of(const struct pv_capture *capture)
{
    return pv_syscall_wait(capture->syscall->number, capture->syscall->arguments);
}

static enum pv_category category_of_sleeper(const struct pv_capture *capture)
{
    char state = capture->thread->stat.state;
    if (state == 'D')
        return PV_CATEGORY_IO;
    /* A thread that is stopped waits for nothing of its own. */
    return state == 'S' && is_in_call(capture) ? category_by_wait[wait_of(capture)]
                                               : PV_CATEGORY_UNKNOWN;
}

static const enum pv_category category_by_language[] = {
    [PV_LANGUAGE_NONE] = PV_CATEGORY_NATIVE, [PV_LANGUAGE_PYTHON] = PV_CATEGORY_PYTHON,
    [PV_LANGUAGE_JAVA] = PV_CATEGORY_JAVA,   [PV_LANGUAGE_JAVASCRIPT] = PV_CATEGORY_JAVASCRIPT,
    [PV_LANGUAGE_RUBY] = PV_CATEGORY_RUBY,
};

static bool runs_interpreter(const struct pv_capture *capture, const struct pv_runtime *runtime)
{
    return runtime && capture->stack->is_attached &&
           (!capture->syscall || pv_runtime_holds_pc(runtime, capture->syscall->pc));
}

/* V8's interpreter and built-ins were generated as it was built, and are native frames of its file.
 */
static const struct pv_runtime *generator_of(const struct pv_capture *capture,
                                             const struct pv_native_frame *frame)
{
    if (frame->hook)
        return frame->hook->context;
    return frame->is_generated && frame->module ? pv_runtimes_compiler(&capture->target->runtimes)
                                                : NULL;
}

static struct pv_classification classify_runner(const struct pv_capture *capture)
{
    const struct pv_native_frame *leaf =
        capture->native && capture->native->frames.count ? capture->native->frames.items : NULL;
    const struct pv_runtime *compiler = leaf ? generator_of(capture, leaf) : NULL;
    if (compiler)
        return (struct pv_classification){.category =
                                              category_by_language[compiler->kind->language]};
    const struct pv_runtime *runtime = pv_capture_runtime(capture);
    if (runs_interpreter(capture, runtime))
        return (struct pv_classification){category_by_language[runtime->kind->language],
                                          .is_rough = !capture->syscall};
    /* Only its pc would tell a compiler's code from any other. */
    if (!leaf && pv_runtimes_compiler(&capture->target->runtimes))
        return (struct pv_classification){.category = PV_CATEGORY_UNKNOWN};
    return (struct pv_classification){PV_CATEGORY_NATIVE, .is_rough = !capture->syscall};
}

static struct pv_classification classify_alone(const struct pv_capture *capture)
{
    /* Each category needs to know how the thread stands to the GIL. */
    const struct pv_runtime *runtime = pv_capture_runtime(capture);
    if (runtime && !runtime->kind->gil)
        return (struct pv_classification){.category = PV_CATEGORY_UNKNOWN};
    if (capture->awaited_gil)
        return (struct pv_classification){PV_CATEGORY_GIL_WAIT, .awaited = capture->awaited_gil};
    if (capture->is_blocked)
        return (struct pv_classification){.category = category_of_sleeper(capture)};
    if (capture->is_in_kernel || is_in_call(capture))
        return (struct pv_classification){.category = PV_CATEGORY_KERNEL};
    if (!pv_loss_keeps_frames(capture->loss))
        return (struct pv_classification){.category = PV_CATEGORY_UNKNOWN};
    return classify_runner(capture);
}

/* A thread that hands the GIL to another may lose its CPU to that one, and without registers then
 * looks like one in native code. */
struct pv_classification pv_category_classify(const struct pv_capture *capture,
                                              const struct pv_classification *last)
{
    struct pv_classification classification = classify_alone(capture);
    if (classification.is_rough && classification.category == PV_CATEGORY_NATIVE &&
        last->contention)
        classification = (struct pv_classification){.category = PV_CATEGORY_UNKNOWN};
    classification.contention =
        classification.awaited ? CONTENTION_MEMORY : PV_MAX(last->contention, 1U) - 1;
    return classification;
}
