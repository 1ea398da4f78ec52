#include "source/memory/observations.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/watched/watched.h"
#include "target/hang.h"

enum {
    OBSERVATION_LIMIT = 1 << 15,
    VISITS_A_STEP = 1024,
    READS_A_STEP = 32,
};

#define FIRST_CHECK (50 * PV_MILLISECOND)
/* A later change is put down to the program's use of what it kept. */
#define SOON (4 * PV_SECOND)

struct pv_error *pv_observations_open(struct pv_observations *observations,
                                      struct pv_process *process)
{
    observations->memory = pv_process_open_entry(process, "mem", O_RDONLY);
    observations->hang_key = pv_hang_key(process->reader, PV_HANG_MEMORY);
    observations->is_open = observations->memory >= 0;
    return observations->is_open ? NULL
                                 : pv_error_errno(errno, "cannot read /proc/%d/mem", process->pid);
}

void pv_observations_release(struct pv_observations *observations)
{
    if (observations->is_open)
        close(observations->memory);
    observations->is_open = false;
    PV_ARRAY_RELEASE(&observations->list);
}

size_t pv_observations_index(const struct pv_observations *observations, pv_address address)
{
    return address ? PV_COUNT_UP_TO(&observations->list, address, address - 1) : 0;
}

/* Drops those without a verdict, and if they are few, every other one too. */
static void thin(struct pv_observations *observations)
{
    size_t useful = 0, kept = 0, seen = 0;
    PV_EACH (observation, &observations->list)
        useful += observation->verdict != PV_VERDICT_NONE;
    size_t stride = useful > (size_t)OBSERVATION_LIMIT / 4 * 3 ? 2 : 1;
    PV_EACH (observation, &observations->list)
        if (observation->verdict != PV_VERDICT_NONE && seen++ % stride == 0)
            observations->list.items[kept++] = *observation;
    observations->list.count = kept;
}

void pv_observations_put(struct pv_observations *observations,
                         const struct pv_observation *observation)
{
    if (observations->list.count >= OBSERVATION_LIMIT)
        thin(observations);
    size_t index = pv_observations_index(observations, observation->address);
    struct pv_observation *all = PV_RESERVE(&observations->list, observations->list.count + 1);
    if (index == observations->list.count || all[index].address != observation->address)
        memmove(&all[index + 1], &all[index], (observations->list.count++ - index) * sizeof(*all));
    all[index] = *observation;
    all[index].next_check = observation->ended_at + FIRST_CHECK;
}

bool pv_observations_read(const struct pv_observations *observations, pv_address address,
                          struct pv_words *words)
{
    /* Those past the end of the page may not be there, and are not to be brought in. */
    size_t size = PV_MIN(sizeof(words->at), PV_PAGE_SIZE - address % PV_PAGE_SIZE);
    *words = (struct pv_words){0};
    return pv_watched_pread(observations->hang_key, observations->memory, words->at, size,
                            (off_t)address) == (ssize_t)size;
}

static bool is_to_be_checked(const struct pv_observation *observation)
{
    return observation->verdict == PV_VERDICT_KEPT && !observation->is_watched;
}

static bool has_changed(const struct pv_observations *observations,
                        struct pv_observation *observation)
{
    struct pv_words now;
    if (!pv_observations_read(observations, observation->address, &now) ||
        pv_writes_is_unchanged(&observation->words, &now))
        return false;
    observation->verdict = PV_VERDICT_CHANGING;
    return true;
}

int64_t pv_observations_check(struct pv_observations *observations, int64_t now)
{
    int64_t too_short = 0;
    size_t count = observations->list.count;
    for (size_t i = 0, reads = 0; i < PV_MIN(count, VISITS_A_STEP) && reads < READS_A_STEP; i++) {
        struct pv_observation *observation =
            &observations->list.items[observations->next_checked++ % count];
        if (!is_to_be_checked(observation) || now < observation->next_check)
            continue;
        reads++;
        int64_t age = now - observation->ended_at;
        observation->next_check = now + age;
        if (has_changed(observations, observation) && age < SOON)
            too_short = PV_MAX(too_short, observation->silence);
    }
    return too_short;
}

void pv_observations_check_all(struct pv_observations *observations)
{
    PV_EACH (observation, &observations->list)
        if (is_to_be_checked(observation))
            has_changed(observations, observation);
}
