#include "resolve/continuity.h"

enum pv_continuity pv_continuity_follow(struct pv_continuity_state *last,
                                        const struct pv_capture *capture, uint64_t turn)
{
    /* A tick that was missed is made up for later, with a stack that is not of its time. */
    if (capture->kind != PV_CAPTURE_SAMPLE || capture->time < last->time)
        return PV_CONTINUITY_UNKNOWN;
    const struct pv_scheduled_wait *wait = capture->wait;
    struct pv_continuity_state before = *last;
    *last = (struct pv_continuity_state){turn, capture->time, wait ? wait->to : 0};
    /* A wait for a CPU begins at the very moment at which a sleep ends. */
    if (wait ? wait->from == before.wait_end : !capture->stack && before.time)
        return turn == before.turn ? PV_CONTINUITY_UNMOVED : PV_CONTINUITY_UNKNOWN;
    if (!turn)
        return PV_CONTINUITY_UNKNOWN;
    return turn == before.turn ? PV_CONTINUITY_SAME_TURN : PV_CONTINUITY_NEW_TURN;
}
