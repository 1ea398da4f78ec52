#include "resolve/growth.h"

#include "base/clock.h"
#include "profile/model/values.h"

enum {
    KIB = 1024,
    /* On a busy machine, a thread can go some ticks without a sample though it is at work. */
    PATIENT_TICKS = 4,
    /* The profile gets a reading after this part of the process's time so far, or when its peak has
     * risen by this part. That makes some ten thousand in a day. */
    TIME_PARTS = 1000,
    PEAK_PARTS = 200,
};

#define LEAST_PATIENCE (20 * PV_MILLISECOND)

static bool is_recent(const struct pv_process_growth *growth, const struct pv_profile *profile,
                      int64_t time)
{
    return growth->latest.time - time <=
           PV_MAX(PATIENT_TICKS * pv_run_period(&profile->run), LEAST_PATIENCE);
}

static void keep_reading(struct pv_process_growth *growth, struct pv_profile *profile)
{
    struct pv_resident reading = growth->latest;
    bool is_due =
        reading.time - growth->last_kept.time >= (reading.time - growth->first_time) / TIME_PARTS;
    if (reading.bytes == growth->last_kept.bytes ||
        (!is_due && reading.bytes <= growth->peak + growth->peak / PEAK_PARTS))
        return;
    growth->last_kept = reading;
    growth->peak = PV_MAX(growth->peak, reading.bytes);
    PV_PUSH(&profile->resident, reading);
}

void pv_growth_take(struct pv_process_growth *growth, struct pv_profile *profile,
                    struct pv_resident reading)
{
    if (!growth->has_reading || reading.process != growth->latest.process)
        *growth = (struct pv_process_growth){true, reading, .first_time = reading.time};
    uint64_t before = growth->latest.bytes;
    growth->latest = reading;
    if (!is_recent(growth, profile, growth->rose_at)) {
        profile->run.losses[PV_LOSS_GROWTH] += growth->unclaimed / KIB;
        growth->unclaimed = 0;
    }
    if (reading.bytes > before) {
        growth->unclaimed += reading.bytes - before;
        growth->rose_at = reading.time;
    }
    keep_reading(growth, profile);
}

/* Whether another thread has lately had faults too. */
static bool note_faulter(struct pv_process_growth *growth, const struct pv_profile *profile,
                         pid_t tid)
{
    if (growth->faulter && growth->faulter != tid)
        growth->rival_faulted_at = PV_MAX(growth->faulted_at, INT64_C(1));
    growth->faulter = tid;
    growth->faulted_at = growth->latest.time;
    return growth->rival_faulted_at && is_recent(growth, profile, growth->rival_faulted_at);
}

void pv_growth_claim(struct pv_process_growth *growth, struct pv_profile *profile,
                     const struct pv_capture *capture, uint64_t *faults, struct pv_sample *sample)
{
    uint64_t fresh = capture->faults - *faults;
    bool is_first = !*faults;
    *faults = capture->faults;
    if (!fresh)
        return;

    /* One fault can bring in many pages, so a thread is held to its own only in case of doubt. */
    bool is_doubtful = is_first || note_faulter(growth, profile, capture->thread->tid);
    uint64_t bytes =
        is_doubtful ? PV_MIN(growth->unclaimed, fresh * pv_kernel_page_size()) : growth->unclaimed;
    growth->unclaimed -= bytes;
    if (bytes)
        pv_sample_add_value(sample, pv_values_define(profile, PV_MEMORY_GROWTH, "bytes"), bytes);
}
