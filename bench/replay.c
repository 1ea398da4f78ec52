/* Captures the Python processes that it can see, and replays that into a fresh resolver at a given
 * rate. The processes must live on meanwhile. Usage: replay CAPTURES_A_SECOND SECONDS
 *
 * Prints the samples that reached the profile, the CPU seconds, and the longest lag in seconds. */
#include <poll.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "resolve/identities.h"
#include "resolve/resolver.h"
#include "sampler/survey.h"

enum {
    CAPTURE_COUNT = 5000,
    CAPTURE_RATE = 1000,
    BATCHES_A_SECOND = 20,
};

struct copy {
    struct pv_capture capture;
    struct pv_runtime_stack stack;
    struct pv_unwound native;
    PV_ARRAY(const char *) kernel;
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
    copy->capture.native = &copy->native;
    copy->capture.kernel = copy->kernel.items;
    copy->capture.syscall = NULL;
    PV_PUSH(&copies, copy);
}

static void ignore(void *context, enum pv_loss loss, uint64_t count)
{
    (void)context, (void)loss, (void)count;
}

/* The survey is never stopped, as the copies refer to its targets. */
static struct pv_error *capture(void)
{
    static const struct pv_selection everyone;
    struct pv_survey_options options = {
        .engine = "bpf",
        .rate = CAPTURE_RATE,
        .census.selection = &everyone,
        .sink = {.deliver = keep, .lose = ignore},
    };
    struct pv_survey *survey;
    PV_TRY(pv_survey_start(&options, &survey));
    while (copies.count < CAPTURE_COUNT) {
        poll(&(struct pollfd){.fd = survey->wake_fd, .events = POLLIN}, 1, 100);
        survey->kind->collect(survey);
    }
    survey->kind->finish(survey);
    return NULL;
}

static void deliver(struct pv_resolver *resolver, struct pv_capture capture)
{
    struct pv_profile_process entry = {.parent = PV_NO_PROCESS};
    if (!capture.target->notes)
        pv_identities_enter_target(resolver->profile, capture.target, entry);
    capture.time = pv_clock_now();
    pv_resolver_sink(resolver).deliver(resolver, &capture);
}

static void replay(long rate, long seconds)
{
    PV_AUTO(pv_profile) profile = {0};
    PV_AUTO(pv_resolver) resolver = {0};
    pv_profile_init(&profile, PV_DETAIL_STACKS);
    pv_resolver_init(&resolver, &profile, &(struct pv_resolver_options){.is_host_wide = true});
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
