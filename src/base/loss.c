#include "base/loss.h"

#include <stddef.h>

const struct pv_loss_cause pv_loss_causes[PV_LOSS_COUNT] = {
    [PV_LOSS_MISSED_TICK] = {"missed_ticks", NULL, "ticks missed"},
    [PV_LOSS_UNREADABLE] = {"unreadable", "[unreadable]", "stacks could not be read"},
    [PV_LOSS_UNSTABLE] = {"unstable", "[unstable]", "stacks changed during every unpaused read"},
    [PV_LOSS_TRUNCATED] = {"truncated", "[truncated]", "stacks were too deep to keep whole"},
    [PV_LOSS_UNKNOWN_CODE] = {"unknown_code", "[unknown code]",
                              "stacks hold code that was freed before it was named"},
    [PV_LOSS_THREAD_EXITED] = {"thread_exited", NULL, "threads ended while being read"},
    [PV_LOSS_UNWIND_FAILED] = {"unwind_failed", "[unwind failed]",
                               "native stacks did not unwind to their root"},
    [PV_LOSS_NOT_UNWOUND] =
        {"not_unwound", NULL,
         "stacks have Python frames only, as their running threads were not paused"},
    [PV_LOSS_RING_FULL] = {"ring_full", NULL, "samples found the kernel's buffer full"},
    [PV_LOSS_NOT_RESIDENT] = {"not_resident", "[not resident]",
                              "stacks needed a page that was not in memory"},
    [PV_LOSS_THROTTLED] = {"throttled", NULL, "samples were throttled, or their timer was late"},
    [PV_LOSS_CUT_SHORT] = {"cut_short", NULL, "of the recordings ended too early"},
    [PV_LOSS_RUNTIME_UNREAD] = {"python_unread", "[Python not read]",
                                "stacks of Python processes lack their Python frames"},
    [PV_LOSS_PROGRAM_GONE] = {"program_gone", "[program gone]",
                              "stacks were of programs that had ended before they could be read"},
    [PV_LOSS_GROWTH] = {"unplaced_growth", NULL, "KiB of growth in memory fell between samples"},
    [PV_LOSS_TASKS_UNLISTED] = {"tasks_unlisted", NULL,
                                "ticks may lack tasks, whose list kept changing or was too long"},
};
