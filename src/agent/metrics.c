#include "agent/metrics.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "target/procfs.h"

/* Samples are collected several times a second, unless a file system holds the agent up. */
#define LONGEST_SILENCE (30 * PV_SECOND)

struct row {
    const char *name, *help;
    uint64_t value;
};

/* By Prometheus's convention, the name tells a counter from a gauge. */
static void put_head(struct pv_text *text, const char *name, const char *help)
{
    pv_text_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                   strstr(name, "_total") ? "counter" : "gauge");
}

static void put_sampling(const struct pv_metrics *metrics, struct pv_text *text)
{
    const struct pv_agent_counters *counters = metrics->counters;
    put_head(text, "pitviper_info", "The agent's version and engine.");
    pv_text_printf(text, "pitviper_info{version=\"" PV_VERSION "\",engine=\"%s\"} 1\n",
                   metrics->engine);
    const struct row rows[] = {
        {"pitviper_samples_total", "Samples taken.", counters->samples},
        {"pitviper_intervals_total", "Intervals completed.", counters->intervals},
        {"pitviper_dropped_intervals_total", "Intervals that came faster than they were written.",
         counters->dropped_intervals},
        {"pitviper_write_failures_total", "Intervals that were not written whole.",
         counters->write_failures},
        {"pitviper_processes", "Processes that the agent now knows.", counters->processes},
    };
    for (const struct row *row = rows; row < rows + PV_COUNT(rows); row++) {
        put_head(text, row->name, row->help);
        pv_text_printf(text, "%s %" PRIu64 "\n", row->name, row->value);
    }
    put_head(text, "pitviper_losses_total", "Samples that were lost, whole or in part.");
    for (int loss = 0; loss < PV_LOSS_COUNT; loss++)
        pv_text_printf(text, "pitviper_losses_total{cause=\"%s\"} %" PRIu64 "\n",
                       pv_loss_causes[loss].key, (uint64_t)counters->losses[loss]);
}

static void count_entry(void *count, pid_t number)
{
    (void)number;
    ++*(unsigned *)count;
}

static void put_cost(struct pv_text *text)
{
    put_head(text, "process_cpu_seconds_total", "The agent's CPU time, less that of its probes.");
    pv_text_printf(text, "process_cpu_seconds_total %.6f\n",
                   (double)pv_clock_read(CLOCK_PROCESS_CPUTIME_ID) / PV_SECOND);
    PV_AUTO(pv_text) status = {0};
    uint64_t kibibytes;
    if (pv_procfs_read(AT_FDCWD, "/proc/self/status", PV_PROCFS_STATUS_LIMIT, &status) &&
        pv_procfs_number(pv_procfs_cursor(&status), "VmRSS:", 10, &kibibytes)) {
        put_head(text, "process_resident_memory_bytes", "The agent's resident size.");
        pv_text_printf(text, "process_resident_memory_bytes %" PRIu64 "\n", kibibytes * 1024);
    }
    PV_AUTO_FD int descriptors = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    unsigned count = 0;
    if (pv_procfs_list(descriptors, count_entry, &count)) {
        put_head(text, "process_open_fds", "The agent's open descriptors.");
        pv_text_printf(text, "process_open_fds %u\n", count);
    }
}

enum {
    UPLOAD_ROW_COUNT = 8
};

struct upload_rows {
    struct row rows[UPLOAD_ROW_COUNT];
};

static struct upload_rows read_bag(const struct pv_receiver_spool *bag)
{
    const struct pv_upload_counters *counters = pv_uploader_counters(bag->uploader);
    PV_AUTO(pv_spool_listing) spool = {0};
    pv_spool_list(&spool, bag->directory);
    return (struct upload_rows){{
        {"pitviper_upload_accepted_total", "Requests that were accepted.", counters->accepted},
        {"pitviper_upload_retried_total", "Requests that failed, and are to be repeated.",
         counters->retried},
        {"pitviper_upload_refused_total", "Requests that were refused for good.",
         counters->refused},
        {"pitviper_upload_last_success_timestamp_seconds", "When a request was last accepted.",
         counters->accepted_at},
        {"pitviper_uploader_starts_total", "Starts of the uploader.", counters->starts},
        {"pitviper_spool_intervals", "Intervals that wait to be sent.", spool.files.count},
        {"pitviper_spool_bytes", "The size of those.", spool.bytes},
        {"pitviper_spool_dropped_total", "Intervals that were damaged, or dropped for room.",
         bag->evicted + counters->unreadable},
    }};
}

static void put_uploads(const struct pv_spool *spool, struct pv_text *text)
{
    struct upload_rows tables[PV_RECEIVER_COUNT];
    const char *receivers[PV_RECEIVER_COUNT];
    size_t count = 0;
    for (enum pv_receiver i = 0; i < PV_RECEIVER_COUNT; i++) {
        if (!spool->receivers[i].uploader)
            continue;
        receivers[count] = pv_receiver_names[i];
        tables[count++] = read_bag(&spool->receivers[i]);
    }
    for (size_t row = 0; count && row < UPLOAD_ROW_COUNT; row++) {
        put_head(text, tables[0].rows[row].name, tables[0].rows[row].help);
        for (size_t i = 0; i < count; i++)
            pv_text_printf(text, "%s{receiver=\"%s\"} %" PRIu64 "\n", tables[i].rows[row].name,
                           receivers[i], tables[i].rows[row].value);
    }
}

void pv_metrics_describe(const struct pv_metrics *metrics, struct pv_text *text)
{
    put_sampling(metrics, text);
    put_cost(text);
    put_uploads(metrics->spool, text);
}

bool pv_metrics_is_healthy(const struct pv_metrics *metrics)
{
    return pv_clock_now() - metrics->counters->collected_at < LONGEST_SILENCE;
}
