#include "sampler/exited.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"

/* After a longer gap between two samples, the pid may be another process's. */
#define LONGEST_GAP (2 * PV_SECOND)

enum {
    /* Samples of about one program for each CPU are interleaved. */
    CACHE_SIZE = 256,
};

/* A new one, or else the one that was sampled longest ago. */
static struct pv_exited_program *vacate(struct pv_exited *exited, int64_t time)
{
    struct pv_exited_program *oldest = NULL;
    PV_EACH (program, &exited->programs)
        if (!oldest || program->sampled_at < oldest->sampled_at)
            oldest = program;
    if (oldest &&
        (exited->programs.count == CACHE_SIZE || time - oldest->sampled_at > LONGEST_GAP)) {
        pv_target_free(oldest->target);
        return oldest;
    }
    PV_PUSH(&exited->programs, (struct pv_exited_program){0});
    return &exited->programs.items[exited->programs.count - 1];
}

struct pv_target *pv_exited_target(struct pv_exited *exited, struct pv_target_context *context,
                                   pid_t pid, const char *name, int64_t time)
{
    PV_EACH (program, &exited->programs) {
        if (program->pid == pid && time - program->sampled_at <= LONGEST_GAP &&
            strcmp(program->target->process->name, name) == 0) {
            program->sampled_at = PV_MAX(program->sampled_at, time);
            return program->target;
        }
    }
    struct pv_target *target =
        pv_target_new(context, pv_process_open_opaque(pid, name), PV_NATIVE_NEVER);
    target->access = PV_TARGET_UNREADABLE;
    *vacate(exited, time) = (struct pv_exited_program){pid, time, target};
    return target;
}

void pv_exited_release(struct pv_exited *exited)
{
    PV_EACH (program, &exited->programs)
        pv_target_free(program->target);
    PV_ARRAY_RELEASE(&exited->programs);
}
