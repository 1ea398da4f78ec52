/* What the agent is asked to do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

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

struct pv_agent_options {
    const char *engine;
    uint32_t rate;
    int64_t interval; /* nanoseconds */
    bool is_continuous;
    bool skips_runtimes, only_runtimes;
    bool exports_commands;
    const char *cgroup; /* may be NULL */
    pid_t pids[PV_AGENT_PID_LIMIT];
    size_t pid_count;
    struct pv_archive_options archive;
};
