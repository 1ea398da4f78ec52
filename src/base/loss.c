#include "base/loss.h"

#include <stdbool.h>
#include <string.h>

// clang-format off
const struct pv_loss_cause pv_loss_causes[PV_LOSS_COUNT] = {
    [PV_LOSS_MISSED_TICK] = {"missed_ticks", NULL, "tick[|s] missed"},
    [PV_LOSS_UNREADABLE] = {"unreadable", "[unreadable]", "stack[|s] could not be read"},
    [PV_LOSS_UNSTABLE] = {"unstable", "[unstable]", "stack[|s] changed during every read"},
    [PV_LOSS_TRUNCATED] = {"truncated", "[truncated]", "stack[ was|s were] too deep to keep whole"},
    [PV_LOSS_UNKNOWN_CODE] = {"unknown_code", "[unknown code]",
        "stack[ holds|s hold] code that was freed before it was named"},
    [PV_LOSS_THREAD_EXITED] = {"thread_exited", NULL, "thread[|s] ended while being read"},
    [PV_LOSS_UNWIND_FAILED] = {"unwind_failed", "[unwind failed]",
        "native stack[|s] did not unwind to [its|their] root"},
    [PV_LOSS_NOT_UNWOUND] = {"not_unwound", NULL,
        "stack[ has|s have] Python frames only, as [its|their] thread['s|s'] registers could not be had"},
    [PV_LOSS_RING_FULL] = {"ring_full", NULL, "sample[|s] found the kernel's buffer full"},
    [PV_LOSS_NOT_RESIDENT] = {"not_resident", "[not resident]",
        "stack[|s] needed a page that was not in memory"},
    [PV_LOSS_THROTTLED] = {"throttled", NULL,
        "sample[ was|s were] throttled, or [its|their] timer was late"},
    [PV_LOSS_CUT_SHORT] = {"cut_short", NULL, "of the recordings ended too early"},
    [PV_LOSS_RUNTIME_UNREAD] = {"python_unread", "[Python not read]",
        "stack[ lacks its|s lack their] Python or Ruby frames"},
    [PV_LOSS_PROGRAM_GONE] = {"program_gone", "[program gone]",
        "stack[ was of a program|s were of programs] that had ended before [it|they] could be read"},
    [PV_LOSS_GROWTH] = {"unplaced_growth", NULL, "KiB of growth in memory could not be traced to a line"},
    [PV_LOSS_TASKS_UNLISTED] = {"tasks_unlisted", NULL,
        "tick[|s] may lack tasks, whose list kept changing or was too long"},
    [PV_LOSS_PROFILE_FULL] = {"profile_full", "[profile full]",
        "stack[ was|s were] new when the profile had no room for more"},
    [PV_LOSS_APPROXIMATE] = {"approximate", NULL,
        "stack[ is|s are] approximate, as [its|their] thread[|s] could not be held still in time"},
    [PV_LOSS_NO_DESCRIPTOR] = {"no_descriptor", NULL,
        "process[ was|es were] left out, as pitviper had run out of file descriptors"},
    [PV_LOSS_FOUND_LATE] = {"found_late", "[found late]",
        "sample[ was|s were] taken before [its|their] program had been found"},
    [PV_LOSS_LABELS] = {"labels_unconfirmed", NULL,
        "sample[ has|s have] no labels, as those could not be confirmed"},
    [PV_LOSS_HUNG] = {"memory_hung", "[memory hangs]",
        "stack[|s] could not be read, as [its|their] process's memory did not answer"},
    [PV_LOSS_HANGS] = {"hung_reads", NULL, "read[|s] of a process hung, and [was|were] given up"},
    [PV_LOSS_MEMORY_EVENTS] = {"memory_events", NULL,
        "memory event[|s] found the kernel's buffer full, so growth may be misplaced"},
};
// clang-format on

void pv_loss_explain(enum pv_loss loss, uint64_t count, struct pv_text *text)
{
    bool is_shown = true;
    for (const char *character = pv_loss_causes[loss].meaning; *character; character++) {
        if (strchr("[|]", *character))
            is_shown = *character == ']' || (*character == '[') == (count == 1);
        else if (is_shown)
            pv_text_add_bytes(text, character, 1);
    }
}
