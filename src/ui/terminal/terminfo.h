/* Chooses the terminfo entry for standard output, with a fallback if that of $TERM is not
 * installed. */
#pragma once

#include "base/text.h"

/* The name in $TERM, or else that of a terminal which nearly all imitate; NULL if there is no
 * description of either. Appends what takes that terminal from a full screen back to its prompt. */
const char *pv_terminfo_choose(struct pv_text *exit_sequence);
