#include "profile/view/waker_names.h"

#include "base/cursor.h"

static const struct {
    const char *name, *words;
} wakers[] = {
    {PV_WAKER_NAME_PROCESS, "another process"}, {PV_WAKER_NAME_TIMER, "a timer"},
    {PV_WAKER_NAME_NETWORK, "the network"},     {PV_WAKER_NAME_DISK, "the disk"},
    {PV_WAKER_NAME_KERNEL, "the kernel"},       {PV_WAKER_NAME_EXIT, "the end of its process"},
};

bool pv_waker_names_word(const char *marker, struct pv_text *text)
{
    for (size_t i = 0; i < PV_COUNT(wakers); i++) {
        struct pv_cursor rest = pv_cursor_over(marker, strlen(marker));
        if (!pv_cursor_literal(&rest, "[") || !pv_cursor_literal_at_end(&rest, "]") ||
            !pv_cursor_literal(&rest, wakers[i].name) ||
            (rest.left && !pv_cursor_literal(&rest, ": ")))
            continue;
        pv_text_add(text, wakers[i].words);
        if (rest.left)
            pv_text_printf(text, " (%.*s)", (int)rest.left, rest.next);
        return true;
    }
    return false;
}
