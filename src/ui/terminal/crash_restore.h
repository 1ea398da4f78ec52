/* Puts the terminal back if the program ends without tidying up: for want of memory, or by a signal
 * that nothing else handles. */
#pragma once

/* Notes the present modes of standard output. `exit_sequence` is what undoes the rest. */
void pv_crash_restore_arm(const char *exit_sequence);
void pv_crash_restore_disarm(void);
