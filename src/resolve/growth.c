#include "resolve/growth.h"

#include "base/clock.h"
#include "profile/model/values.h"
#include "resolve/identities.h"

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

static bool is_recent(const struct pv_growth *growth, int64_t time)
{
    int64_t period = PV_SECOND / PV_MAX(growth->profile->run.rate, 1U);
    return growth->time - time <= PV_MAX(PATIENT_TICKS * period, LEAST_PATIENCE);
}

void pv_growth_begin_tick(struct pv_growth *growth, int64_t time)
{
    growth->tick++;
    growth->time = time;
}

static void keep_reading(struct pv_profile *profile, struct pv_growth_notes *notes,
                         struct pv_resident reading)
{
    bool is_due =
        reading.time - notes->last.time >= (reading.time - notes->first_time) / TIME_PARTS;
    if (reading.bytes == notes->last.bytes ||
        (!is_due && reading.bytes <= notes->peak + notes->peak / PEAK_PARTS))
        return;
    notes->last = reading;
    notes->peak = PV_MAX(notes->peak, reading.bytes);
    PV_PUSH(&profile->resident, reading);
}

void pv_growth_read(struct pv_growth *growth, struct pv_target *target)
{
    struct pv_growth_notes *notes = pv_identities_growth(target);
    uint64_t bytes;
    if (notes->tick == growth->tick || (!target->runtime && !target->space) ||
        !pv_process_read_resident(target->process, &growth->text, &bytes))
        return;
    pv_process_id process = pv_identities_process(growth->profile, target);
    if (!notes->tick || process != notes->last.process)
        *notes = (struct pv_growth_notes){.bytes = bytes, .first_time = growth->time};
    if (!is_recent(growth, notes->rose_at)) {
        growth->profile->run.losses[PV_LOSS_GROWTH] += notes->unclaimed / KIB;
        notes->unclaimed = 0;
    }
    if (bytes > notes->bytes) {
        notes->unclaimed += bytes - notes->bytes;
        notes->rose_at = growth->time;
    }
    notes->tick = growth->tick;
    notes->bytes = bytes;
    keep_reading(growth->profile, notes, (struct pv_resident){growth->time, process, bytes});
}

/* Whether another thread has lately had faults too. */
static bool note_faulter(const struct pv_growth *growth, struct pv_growth_notes *notes, pid_t tid)
{
    if (notes->faulter && notes->faulter != tid)
        notes->rival_faulted_at = PV_MAX(notes->faulted_at, INT64_C(1));
    notes->faulter = tid;
    notes->faulted_at = growth->time;
    return notes->rival_faulted_at && is_recent(growth, notes->rival_faulted_at);
}

void pv_growth_claim(struct pv_growth *growth, const struct pv_capture *capture,
                     struct pv_sample *sample)
{
    struct pv_target *target = capture->target;
    struct pv_stat stat;
    if (!capture->is_active || capture->is_blocked ||
        !pv_thread_read_stat(&target->threads, capture->thread, &stat))
        return;
    pv_growth_read(growth, target);
    struct pv_thread_notes *thread = pv_identities_notes(capture);
    uint64_t fresh = stat.faults - thread->faults;
    bool is_first = !thread->faults;
    thread->faults = stat.faults;
    if (!fresh)
        return;
    /* One fault can bring in many pages, so a thread is held to its own only in case of doubt. */
    struct pv_growth_notes *notes = pv_identities_growth(target);
    bool is_doubtful = is_first || note_faulter(growth, notes, capture->thread->tid);
    uint64_t bytes =
        is_doubtful ? PV_MIN(notes->unclaimed, fresh * pv_kernel_page_size()) : notes->unclaimed;
    notes->unclaimed -= bytes;
    if (bytes)
        pv_sample_add_value(sample, pv_values_define(growth->profile, PV_MEMORY_GROWTH, "bytes"),
                            bytes);
}

void pv_growth_release(struct pv_growth *growth)
{
    pv_text_release(&growth->text);
}
