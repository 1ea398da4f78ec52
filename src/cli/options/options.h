/* The options of all commands, in one table that drives parsing, --help, the man page and
 * completions, and the settings that they fill. Each section of the table is a file of this
 * folder. */
#pragma once

#include <stddef.h>

#include "agent/options.h"
#include "cli/options/windows.h"
#include "heap/snapshot.h"
#include "host/container_search.h"
#include "profile/analysis/comparison.h"
#include "recorder/record.h"
#include "recorder/top.h"
#include "ui/report/report.h"

enum pv_command_set {
    PV_FOR_RECORD = 1 << 0,
    PV_FOR_DUMP = 1 << 1,
    PV_FOR_DOCTOR = 1 << 2,
    PV_FOR_TOP = 1 << 3,
    PV_FOR_CONVERT = 1 << 4,
    PV_FOR_REPORT = 1 << 5,
    PV_FOR_DIFF = 1 << 6,
    PV_FOR_AGENT = 1 << 7,
    PV_FOR_COMPLETIONS = 1 << 8,
    PV_FOR_HEAP = 1 << 9,
};

struct pv_dump_settings {
    pv_pids pids;
    const char *core, *root;
    bool merges;
    int64_t stuck_time; /* nanoseconds; 0 without --when-stuck */
};

struct pv_container_settings {
    const char *name, *host_root;
    pv_pids roots; /* that were found for the name */
};

/* All zeros is the default. */
struct pv_diff_options {
    enum pv_measure measure;
    bool has_measure; /* else the files choose what is shown, and the limit is on shares */
    bool by_line;
    bool has_limit;
    double limit; /* percent */
    uint64_t rows;
};

struct pv_persona;

/* What the command line asked for. */
struct pv_settings {
    const struct pv_persona *persona;
    struct pv_filter filter;
    struct pv_window_ends window_ends;
    struct pv_record_options record; /* `dump` uses its sampler and view */
    struct pv_dump_settings dump;
    struct pv_container_settings container;
    struct pv_text my_code; /* owns that of `filter` and of `record` */
    const char *mode_name;  /* from --mode */
    bool gil, idle, function, nolineno;
    bool has_engine, has_kill_after; /* from those options */
    bool json, verbose, help;
    struct pv_report_options report;
    struct pv_top_options top;
    bool ignored; /* for flags that ask for what is so anyway */
    struct pv_agent_options agent;
    struct pv_diff_options diff;
    struct pv_heap_options heap; /* it uses `dump` too, for its processes */
};

struct pv_option {
    const char *name;
    char letter;         /* or 0 */
    unsigned commands;   /* enum pv_command_set */
    const char *operand; /* its name in --help; NULL for a flag */
    const char *help;    /* NULL hides it */
    size_t member; /* of struct pv_settings, without `parse`: a flag's bool, or an operand's text */
    /* An operand's parser, whose error says what was expected; or what a flag does instead. */
    struct pv_error *(*parse)(struct pv_settings *settings, const char *value);
};

#define PV_FLAG(field) .member = offsetof(struct pv_settings, field)
#define PV_TEXT(field) PV_FLAG(field)

/* Each ends with a row of zeros. */
extern const struct pv_option pv_dump_options[];
extern const struct pv_option pv_agent_options[];
extern const struct pv_option pv_upload_options[];
extern const struct pv_option pv_sampling_options[];
extern const struct pv_option pv_reading_options[];
extern const struct pv_option pv_report_options[];
extern const struct pv_option pv_top_options[];
extern const struct pv_option pv_diff_options[];
extern const struct pv_option pv_heap_options[];

/* The next option that any of the commands has, or NULL. The first comes after NULL. */
const struct pv_option *pv_options_after(const struct pv_option *option, unsigned commands);

void pv_settings_init(struct pv_settings *settings);

/* Completes `record.view`, which every command uses, from -F, --nolineno and -s. */
void pv_settings_settle_view(struct pv_settings *settings);
void pv_settings_release(struct pv_settings *settings);
