/* Which applications and containers used the CPUs, for a window of the agent's intervals. */
#include "base/alloc.h"
#include "profile/model/run.h"
#include "profile/view/process_name.h"
#include "ui/report/table.h"

enum {
    MOST_ROWS = 8
};

struct share {
    pv_process_id process;
    uint64_t samples;
};

static int by_samples(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    return PV_COMPARE(b->samples, a->samples) ?: PV_COMPARE(a->process, b->process);
}

static void add_name(const struct pv_profile *profile, const struct pv_profile_process *process,
                     struct pv_text *text)
{
    static const enum pv_tag tags[] = {PV_TAG_POD_NAMESPACE, PV_TAG_POD, PV_TAG_CONTAINER_NAME};
    if (process->pid)
        pv_text_printf(text, "%d ", process->pid);
    pv_text_add(text, pv_process_name(profile, process));
    const char *separator = " in ";
    for (size_t i = 0; i < PV_COUNT(tags); i++) {
        if (!process->tags[tags[i]])
            continue;
        pv_text_printf(text, "%s%s", separator, pv_profile_string(profile, process->tags[tags[i]]));
        separator = "/";
    }
}

void pv_report_applications(struct pv_row_printer *rows, const struct pv_profile *profile)
{
    double ticks = pv_run_effective_rate(&profile->run) * pv_run_seconds(&profile->run);
    size_t count = profile->processes.count;
    if (!profile->run.samples || ticks <= 0)
        return;
    PV_AUTO_FREE struct share *shares = pv_alloc(count, sizeof(*shares));
    PV_EACH (total, &profile->totals) {
        pv_process_id process = profile->threads.items[total->thread].process;
        shares[process] = (struct share){process, shares[process].samples + total->count};
    }
    pv_array_sort(shares, count, sizeof(*shares), by_samples);
    while (count && !shares[count - 1].samples)
        count--;
    pv_row_printer_say(rows, PV_SGR_PLAIN,
                       "Applications, with the CPUs that they used on average:");
    for (size_t i = 0; i < PV_MIN(count, (size_t)MOST_ROWS); i++) {
        PV_AUTO(pv_text) name = {0};
        add_name(profile, &profile->processes.items[shares[i].process], &name);
        double samples = (double)shares[i].samples;
        pv_row_printer_printf(rows, PV_SGR_PLAIN, "  %5.1f%%  %6.2f  %s",
                              100 * samples / (double)profile->run.samples, samples / ticks,
                              pv_text_string(&name));
        pv_row_printer_end_row(rows);
    }
    if (count > MOST_ROWS)
        pv_row_printer_say(rows, PV_SGR_FAINT, "  and %zu more; --process chooses among them.",
                           count - MOST_ROWS);
    pv_row_printer_end_row(rows);
}
