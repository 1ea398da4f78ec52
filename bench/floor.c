/* The least that any profiler which pauses can cost: wake, pause, read twice, resume. It decodes
 * nothing, and reports its count as one collapsed stack. Usage: floor PID SECONDS RATE OUTPUT */
#include <stdio.h>

#include "base/clock.h"
#include "target/memory.h"
#include "target/pause.h"

int main(int count, char **arguments)
{
    if (count != 5)
        return 2;
    long rate = strtol(arguments[3], NULL, 10);
    long ticks = strtol(arguments[2], NULL, 10) * rate;
    PV_AUTO_PTR(pv_process) process = NULL;
    PV_AUTO_PTR(pv_error) error = pv_process_open((pid_t)strtol(arguments[1], NULL, 10), &process);
    if (error)
        return 1;

    PV_AUTO(pv_pauser) pauser = {0};
    int64_t start = pv_clock_now();
    long samples = 0;
    for (long tick = 1; tick <= ticks; tick++) {
        struct timespec deadline = pv_clock_span(start + tick * PV_SECOND / rate);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
        PV_AUTO(pv_pause) pause = {0};
        pv_pause_begin(&pause, &pauser, process->pid, process->pid);
        pv_pause_await(&pause);
        samples += pv_memory_pointer(process, process->program_headers) &&
                   pv_memory_pointer(process, process->exec_mark_address);
        pv_pause_release(&pause);
        pv_pauser_drain(&pauser);
    }
    FILE *out = fopen(arguments[4], "w");
    return !out || fprintf(out, "spin (floor:1) %ld\n", samples) < 0 || fclose(out) != 0;
}
