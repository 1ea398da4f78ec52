/* Puts the terminal back if the program ends without tidying up: for want of memory, or by a signal
 * that nothing else handles. */
#pragma once

/* Notes the present modes of standard output. `farewell` is what undoes the rest. */
void pv_rescue_arm(const char *farewell);
void pv_rescue_disarm(void);
