/* What libFuzzer calls: one input, and the checks that hold for every target. */
#include <poll.h>
#include <signal.h>
#include <sys/time.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum {
    MOST_CPU_SECONDS =
        10 /* for one input. libFuzzer's own limit would count a busy machine's waits. */
};

static void give_up(int number)
{
    (void)number;
    fuzz_fail(__FILE__, __LINE__, "an input takes at most MOST_CPU_SECONDS");
}

static void allow_cpu(time_t seconds)
{
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = give_up}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
}

/* A bit for each of the lowest descriptors that is open. */
static uint64_t list_descriptors(void)
{
    struct pollfd files[32];
    for (size_t i = 0; i < PV_COUNT(files); i++)
        files[i] = (struct pollfd){.fd = (int)i};
    poll(files, PV_COUNT(files), 0);
    uint64_t open = 0;
    for (size_t i = 0; i < PV_COUNT(files); i++)
        open |= (uint64_t) !(files[i].revents & POLLNVAL) << i;
    return open;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    uint64_t descriptors = list_descriptors();
    allow_cpu(MOST_CPU_SECONDS);
    bool went_through = fuzz_one(pv_cursor_over(bytes, size));
    allow_cpu(0);
    FUZZ_CHECK(went_through || !getenv("FUZZ_INPUTS_ARE_SEEDS"));
    FUZZ_CHECK(list_descriptors() == descriptors);
    fuzz_release_parts();
    return 0;
}
