/* The options of `dump`, some of which `heap` has too. */
#include "base/alloc.h"
#include "cli/options/operands.h"
#include "cli/options/options.h"

static struct pv_error *parse_pids(struct pv_settings *settings, const char *value)
{
    static const char separators[] = ", \t\n"; /* as pgrep and pidof print them */
    struct pv_dump_settings *dump = &settings->dump;
    PV_AUTO_FREE char *list = pv_strdup(value);
    char *rest = NULL;
    char *word = strtok_r(list, separators, &rest) ?: list;
    for (pid_t pid = 0; word; word = strtok_r(NULL, separators, &rest)) {
        PV_TRY(pv_operand_pid(word, &pid));
        PV_PUSH(&dump->pids, pid);
    }
    return NULL;
}

static struct pv_error *parse_when_stuck(struct pv_settings *settings, const char *value)
{
    return pv_operand_seconds(value, &settings->dump.stuck_time);
}

// clang-format off
const struct pv_option pv_dump_options[] = {
    {"pid", 'p', PV_FOR_DUMP | PV_FOR_HEAP, "PID", "a process to read; repeat it, or list several with commas",
     .parse = parse_pids},
    {"core", 'c', PV_FOR_DUMP | PV_FOR_HEAP, "FILE", "read a core file instead", PV_TEXT(dump.core)},
    {"root", 0, PV_FOR_DUMP | PV_FOR_HEAP, "DIRECTORY", "where the core's program and libraries are (default: /)",
     PV_TEXT(dump.root)},
    {"group", 0, PV_FOR_DUMP, NULL, "show identical stacks once, the rarest last",
     PV_FLAG(record.view.folds_threads)},
    {"merge", 0, PV_FOR_DUMP, NULL, "join the JSON dumps in FILEs or standard input, and name odd and missing ranks",
     PV_FLAG(dump.merges)},
    {"when-stuck", 0, PV_FOR_DUMP, "SECONDS",
     "first wait until a main thread has been in one call this long; implies --subprocesses",
     .parse = parse_when_stuck},
    {0},
};
// clang-format on
