#include "engine/survey/gone.h"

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
static struct pv_gone_program *vacate(struct pv_gone *gone, int64_t time)
{
    struct pv_gone_program *oldest = NULL;
    PV_EACH (program, &gone->programs)
        if (!oldest || program->sampled_at < oldest->sampled_at)
            oldest = program;
    if (oldest && (gone->programs.count == CACHE_SIZE || time - oldest->sampled_at > LONGEST_GAP)) {
        pv_subject_free(oldest->subject);
        return oldest;
    }
    PV_PUSH(&gone->programs, (struct pv_gone_program){0});
    return &gone->programs.items[gone->programs.count - 1];
}

struct pv_subject *pv_gone_subject(struct pv_gone *gone, pid_t pid, const char *name, int64_t time)
{
    PV_EACH (program, &gone->programs) {
        if (program->pid == pid && time - program->sampled_at <= LONGEST_GAP &&
            strcmp(program->subject->process->name, name) == 0) {
            program->sampled_at = PV_MAX(program->sampled_at, time);
            return program->subject;
        }
    }
    struct pv_subject *subject = pv_subject_new(pv_process_open_opaque(pid, name), NULL);
    *vacate(gone, time) = (struct pv_gone_program){pid, time, subject};
    return subject;
}

void pv_gone_release(struct pv_gone *gone)
{
    PV_EACH (program, &gone->programs)
        pv_subject_free(program->subject);
    PV_ARRAY_RELEASE(&gone->programs);
}
