#include "stack_reading.h"

#include "runtime/jit.h"
#include "target/memory/memory.h"

enum {
    TICKS = 2, /* the second meets what the first has cached */
    SCANNED_WORDS = 1024,
    HOOKED_FRAME_LIMIT = 64,
    NOTE_SIZE = 2048,
};

struct reading {
    struct pv_runtime *runtime;
    struct pv_process *process;
    enum pv_motion motion;
    struct pv_text *told;
};

/* Whatever lies on the thread's stack is passed as if the BPF program had sent it. */
static void pass_note(const struct reading *reading, const struct pv_thread *os_thread)
{
    uint8_t note[NOTE_SIZE];
    size_t size = pv_memory_read_some(reading->process, os_thread->saved->call.sp, note, NOTE_SIZE);
    reading->runtime->kind->prober->take_note(reading->runtime, pv_cursor_over(note, size));
}

static void walk(const struct reading *reading, const struct pv_thread *os_thread)
{
    const struct pv_runtime_kind *kind = reading->runtime->kind;
    struct pv_runtime_thread *thread = kind->frames->new_thread(os_thread);
    thread->runtime = reading->runtime;
    struct pv_runtime_stack stack = {0};
    pv_runtimes_locate((struct pv_runtime_thread *[PV_RUNTIME_LIMIT]){thread}, &stack);
    stack.wants_anchors = true;
    if (stack.has_frames &&
        pv_loss_keeps_frames(kind->walker->walk(thread, reading->motion, &stack))) {
        FUZZ_CHECK(stack.frames.count <= PV_RUNTIME_DEPTH_LIMIT);
        kind->frames->name_thread(thread, reading->told);
        struct pv_source_place place;
        PV_EACH (frame, &stack.frames)
            if (kind->frames->describe(reading->runtime, frame, &place))
                pv_text_printf(reading->told, "\nframe %s %s:%d", place.function,
                               kind->frames->shorten(reading->runtime, place.file), place.line);
    }
    pass_note(reading, os_thread);
    PV_ARRAY_RELEASE(&stack.frames);
    kind->frames->free_thread(thread);
}

static bool read_page(void *process, pv_address page, void *out)
{
    return pv_memory_read(process, page, out, PV_PAGE_SIZE);
}

/* Returns the sp of the first frame that the hook does not unwind. */
static pv_address unwind(const struct reading *reading, struct pv_registers registers, pid_t tid)
{
    struct pv_runtime *runtime = reading->runtime;
    const struct pv_unwind_hook *hook = &runtime->hook;
    struct pv_stack_copy copy = {.read_page = read_page, .context = reading->process, .tid = tid};
    struct pv_stack_reader stack = {.stack = &copy};
    PV_AUTO_ARRAY pv_code_places places = {0};
    hook->begin(hook->context, &copy);
    for (int depth = 0; depth < HOOKED_FRAME_LIMIT; depth++) {
        struct pv_hook_step step = {&registers, depth || reading->motion == PV_MOTION_STILL, &stack,
                                    .places = &places};
        if (!hook->owns(hook->context, registers.values[PV_REGISTER_PC] - step.is_caller) ||
            hook->step(hook->context, &step) != PV_STEP_DONE)
            break;
        registers = step.caller;
    }
    bool is_confirmed = !hook->confirm || hook->confirm(hook->context);
    struct pv_jit_name name;
    PV_EACH (place, &places)
        if (is_confirmed && place->identity &&
            runtime->kind->compiler->describe(runtime, place, &name))
            pv_text_printf(reading->told, "\nframe %s %s:%d", name.function, name.short_file,
                           name.line);
    return registers.values[PV_REGISTER_SP];
}

/* The image has no unwind tables, so the hook is started at each address of its own on the stack.
 */
static void scan(const struct reading *reading, const struct pv_thread *thread)
{
    struct pv_runtime *runtime = reading->runtime;
    if (runtime->kind->compiler->name_thread)
        runtime->kind->compiler->name_thread(runtime, thread, reading->told);
    pv_address sp = thread->saved->call.sp;
    for (int i = 0; i < SCANNED_WORDS; i++) {
        pv_address record[2] = {0};
        sp += sizeof(sp);
        if (!PV_MEMORY_GET(reading->process, sp - sizeof(record), &record) ||
            !runtime->hook.owns(runtime->hook.context, record[1]))
            continue;
        struct pv_registers registers = {0};
        pv_registers_set(&registers, PV_REGISTER_FP, record[0]);
        pv_registers_set(&registers, PV_REGISTER_PC, record[1]);
        pv_registers_set(&registers, PV_REGISTER_SP, sp);
        sp = PV_MAX(sp, unwind(reading, registers, thread->tid));
    }
}

void fuzz_read_stacks(struct fuzz_image *image, enum pv_motion motion, struct pv_text *told)
{
    PV_AUTO_PTR(pv_process) process = pv_process_open_core(image->core);
    PV_AUTO(pv_threads) threads;
    pv_threads_init(&threads, process, NULL);
    pv_threads_update(&threads);
    PV_AUTO(pv_runtimes) runtimes = {0};
    fuzz_succeeds(pv_runtimes_detect(&runtimes, &threads,
                                     &(struct pv_runtime_search){.wants_compilers = true}));
    for (int tick = 0; tick < TICKS; tick++) {
        pv_text_cut(told, 0);
        PV_EACH (runtime, &runtimes) {
            struct reading reading = {*runtime, process, motion, told};
            PV_EACH (thread, &threads.list) {
                if ((*runtime)->kind->walker)
                    walk(&reading, *thread);
                else if ((*runtime)->hook.step)
                    scan(&reading, *thread);
                pv_text_add(told, "\n");
            }
        }
    }
}
