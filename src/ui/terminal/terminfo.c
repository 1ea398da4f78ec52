#include "ui/terminal/terminfo.h"

#include <curses.h>
#include <string.h>
#include <term.h>

/* "$<2>" asks for a delay, and is not to be sent. */
static void add_capability(struct pv_text *text, const char *capability)
{
    if (capability)
        pv_text_add_bytes(text, capability, strcspn(capability, "$"));
}

static bool is_usable(const char *kind, struct pv_text *exit_sequence)
{
    int reason;
    if (!kind || !*kind || setupterm(kind, STDOUT_FILENO, &reason) != OK)
        return false;
    bool can_move = cursor_address != NULL;
    if (can_move) {
        add_capability(exit_sequence, exit_attribute_mode);
        add_capability(exit_sequence, keypad_local);
        add_capability(exit_sequence, cursor_normal);
        add_capability(exit_sequence, exit_ca_mode);
    }
    del_curterm(cur_term);
    return can_move;
}

const char *pv_terminfo_choose(struct pv_text *exit_sequence)
{
    const char *kinds[] = {getenv("TERM"), "xterm", "vt100"};
    for (size_t i = 0; i < PV_COUNT(kinds); i++)
        if (is_usable(kinds[i], exit_sequence))
            return kinds[i];
    return NULL;
}
