/* Captures the Python processes that it can see, and replays that into a fresh resolver at a given
 * rate. The processes must live on meanwhile. Usage: replay CAPTURES_A_SECOND SECONDS
 *
 * Prints the samples that reached the profile, the CPU seconds, and the longest lag in seconds. */
#include <poll.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "resolve/resolver.h"
#include "sampler/host_scope.h"
#include "source/bpf/bpf.h"

enum {
    CAPTURE_COUNT = 5000,
    CAPTURE_RATE = 1000,
    BATCHES_A_SECOND = 20,
};

struct copy {
    struct pv_capture capture;
    struct pv_runtime_stack stack;
    struct pv_unwound native;
    PV_ARRAY(uint64_t) kernel;
};

static PV_ARRAY(struct copy *) copies;

static void keep(void *context, const struct pv_capture *capture)
{
    (void)context;
    if (!capture->native || capture->stack->frames.count == 0)
        return;
    struct copy *copy = PV_NEW(struct copy);
    PV_EACH (frame, &capture->stack->frames)
        PV_PUSH(&copy->stack.frames, *frame);
    PV_EACH (frame, &capture->native->frames) {
        pv_module_hold(frame->module);
        PV_PUSH(&copy->native.frames, *frame);
    }
    for (size_t i = 0; i < capture->kernel_depth; i++)
        PV_PUSH(&copy->kernel, capture->kernel[i]);
    copy->stack.is_attached = capture->stack->is_attached;
    copy->native.end = capture->native->end;
    copy->capture = *capture;
    copy->capture.stack = &copy->stack;
    copy->capture.native = copy->capture.unwound = &copy->native;
    copy->capture.kernel = copy->kernel.items;
    copy->capture.syscall = NULL;
    PV_PUSH(&copies, copy);
}

static void ignore(void *context, enum pv_loss loss, uint64_t count)
{
    (void)context, (void)loss, (void)count;
}

static void end_target(void *source, struct pv_target *target)
{
    ((struct pv_source *)source)->kind->forget(source, target);
}

static void visit(void *context, struct pv_target *target)
{
    struct pv_source *source = context;
    source->kind->visit(source, target, &(struct pv_step){.is_tick = true});
}

/* The table is never released, as the copies refer to its targets. */
static struct pv_error *capture(void)
{
    static const struct pv_selection everyone;
    static struct pv_process_table table = {.context.is_host_wide = true};
    static struct pv_host_scope host;
    pv_host_scope_init(&host, &(struct pv_host_options){.selection = &everyone}, &table);
    struct pv_source_options options = {
        .sink = {.deliver = keep, .lose = ignore},
        .targets = &table.by_pid,
        .discovery = pv_host_scope_discovery(&host),
        .rate = CAPTURE_RATE,
        .native = true,
        .kernel = true,
    };
    struct pv_source *source;
    PV_TRY(pv_bpf_source_open(&options, &source));
    table.context.listener = (struct pv_target_listener){end_target, .context = source};
    source->kind->start(source, pv_clock_now());
    while (copies.count < CAPTURE_COUNT) {
        poll(&(struct pollfd){.fd = source->wake_fd, .events = POLLIN}, 1, 100);
        source->kind->begin(source, &(struct pv_step){.is_tick = true});
        host.scope.kind->visit(&host.scope, visit, source);
    }
    source->kind->finish(source, pv_clock_now());
    return NULL;
}

static void deliver(struct pv_resolver *resolver, struct pv_capture capture)
{
    capture.time = pv_clock_now();
    pv_resolver_sink(resolver).deliver(resolver, &capture);
}

static void replay(long rate, long seconds)
{
    PV_AUTO(pv_profile) profile = {0};
    PV_AUTO(pv_resolver) resolver = {0};
    pv_profile_init(&profile, PV_DETAIL_STACKS);
    static struct pv_tagger tagger;
    pv_error_free(pv_containers_open(&tagger.containers, NULL));
    pv_resolver_init(&resolver, &profile, &(struct pv_resolver_options){.tagger = &tagger});
    pv_kernel_symbols_read_or_note(&resolver.kernel_symbols);
    int64_t start = pv_clock_now(), cpu_start = pv_clock_read(CLOCK_PROCESS_CPUTIME_ID), lag = 0;
    for (long batch = 1, done = 0; batch <= seconds * BATCHES_A_SECOND; batch++) {
        int64_t due = start + batch * PV_SECOND / BATCHES_A_SECOND;
        struct timespec until = pv_clock_span(due);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
        for (; done < batch * rate / BATCHES_A_SECOND; done++)
            deliver(&resolver, copies.items[(size_t)done % copies.count]->capture);
        lag = PV_MAX(lag, pv_clock_now() - due);
    }
    pv_resolver_finish(&resolver);
    printf("%llu %f %f\n", (unsigned long long)profile.run.samples,
           (double)(pv_clock_read(CLOCK_PROCESS_CPUTIME_ID) - cpu_start) / PV_SECOND,
           (double)lag / PV_SECOND);
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    PV_AUTO_PTR(pv_error) error = capture();
    if (error) {
        pv_log_error(error);
        return 1;
    }
    replay(strtol(arguments[1], NULL, 10), strtol(arguments[2], NULL, 10));
    return 0;
}
