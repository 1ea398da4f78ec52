/* What the agent is asked to do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "runtime/labels.h"
#include "runtime/runtimes.h"

/* Far more than anyone lists by hand. */
#define PV_AGENT_PID_LIMIT 1024

/* Zero is no limit. */
struct pv_keep {
    int64_t seconds;
    uint64_t bytes;
};

struct pv_archive_options {
    const char *directory; /* NULL for no files */
    uint32_t formats;      /* beside .col and .html: a bit for each row of pv_formats */
    bool skips_report;     /* the .html */
    bool rotates;          /* each interval's files replace those of the one before */
    bool is_private;       /* only their owner may read them */
    struct pv_keep keep;
};

enum pv_receiver {
    PV_RECEIVER_PYROSCOPE,
    PV_RECEIVER_OTLP,
    PV_RECEIVER_COUNT,
};

/* As the options have them. */
extern const char *const pv_receiver_names[PV_RECEIVER_COUNT];

#define PV_DEFAULT_SPOOL "/var/spool/pitviper"

/* Any string but `spool` may be NULL. */
struct pv_upload_options {
    struct {
        const char *url;
        const char *credentials; /* a file */
    } receivers[PV_RECEIVER_COUNT];
    const char *tenant, *ca_file, *spool;
    uint64_t spool_size; /* bytes for each receiver */
    uid_t user;
};

static inline bool pv_upload_is_wanted(const struct pv_upload_options *options)
{
    for (int i = 0; i < PV_RECEIVER_COUNT; i++)
        if (options->receivers[i].url)
            return true;
    return false;
}

struct pv_agent_options {
    const char *engine;
    uint32_t rate;
    int64_t interval; /* nanoseconds */
    bool is_continuous;
    pv_languages skipped;
    bool only_runtimes;
    bool no_attribution;
    bool exports_commands;
    struct pv_wanted_labels labels;
    const char *cgroup, *service, *host_name, *host_root; /* each may be NULL */
    pid_t pids[PV_AGENT_PID_LIMIT];
    size_t pid_count;
    struct pv_archive_options archive;
    struct pv_upload_options upload;
    const char *listen; /* may be NULL */
};
