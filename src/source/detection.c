#include "source/detection.h"

#include "base/clock.h"
#include "source/target.h"

#define LONGEST_GAP PV_SECOND
#define LONGEST_LAZY_GAP (2 * PV_SECOND)

enum {
    /* A gap is this part of the target's age. */
    AGE_PARTS = 10,
    LAZY_AGE_PARTS = 2,
    /* Searches take at most one part in this many of the time. */
    EAGER_SHARE = 10,
    LAZY_SHARE = 100,
};

static bool is_eager(const struct pv_target *target)
{
    return !target->runtimes.count &&
           (!target->context->is_host_wide || target->detection.is_starting);
}

/* Whether it has more or less code in libraries than at the last call. */
static bool has_code_changed(struct pv_target *target)
{
    PV_AUTO(pv_text) status = {0};
    uint64_t size = 0;
    if (pv_process_read_entry(target->process, "status", PV_PROCFS_STATUS_LIMIT, &status))
        pv_procfs_number(pv_procfs_cursor(&status), "VmLib:", 10, &size);
    bool has_changed = size != target->detection.code_size;
    target->detection.code_size = size;
    target->detection.changed_at = has_changed ? pv_clock_now() : target->detection.changed_at;
    return has_changed;
}

/* Where every sample is unwound, that shows new code for nothing. */
static bool may_have_new_code(struct pv_target *target)
{
    if (!target->shows_native)
        return true;
    uint64_t before = target->detection.space_changes;
    target->detection.space_changes = pv_address_space_changes(target->space);
    return target->detection.space_changes != before;
}

static int64_t gap_by_age(const struct pv_target *target, int64_t now)
{
    int64_t age = now - target->image_seen_at;
    if (target->runtimes.count)
        return PV_MIN(age / LAZY_AGE_PARTS, LONGEST_LAZY_GAP);
    bool has_no_end = target->context->is_host_wide && target->detection.is_starting;
    return has_no_end ? age / AGE_PARTS : PV_MIN(age / AGE_PARTS, LONGEST_GAP);
}

bool pv_detection_is_due(struct pv_target *target, int64_t now)
{
    struct pv_detection *detection = &target->detection;
    if (!detection->has_run || now < detection->due)
        return false;
    if (is_eager(target) || !detection->searched_at)
        return true;

    int64_t since = detection->is_starting ? detection->changed_at : target->image_seen_at;
    bool has_doubled = now - detection->searched_at > detection->searched_at - since;
    if (has_doubled && (detection->is_starting || !target->runtimes.count))
        return true;
    detection->due = now + gap_by_age(target, now);
    return may_have_new_code(target) && has_code_changed(target);
}

int64_t pv_detection_begin(struct pv_target *target)
{
    target->detection.cpu_time = pv_clock_thread();
    has_code_changed(target);
    return pv_clock_now();
}

void pv_detection_end(struct pv_target *target, int64_t now, bool is_starting)
{
    struct pv_detection *detection = &target->detection;
    int64_t cost = pv_clock_thread() - detection->cpu_time;
    detection->has_run = false;
    detection->is_starting = is_starting;
    int64_t rest = cost * (is_eager(target) ? EAGER_SHARE : LAZY_SHARE);
    /* A program that was met before its libraries were loaded may be over soon. */
    if (target->context->is_host_wide && !target->runtimes.count)
        rest = PV_MIN(rest, now - target->image_seen_at);
    detection->due = now + PV_MAX(gap_by_age(target, now), rest);
}
