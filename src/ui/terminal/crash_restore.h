/* Restores the terminal's modes and main screen if `top` dies of a fatal signal or runs out of
 * memory. */
#pragma once

/* Notes the present modes of standard output. `exit_sequence` is what undoes the rest. */
void pv_crash_restore_arm(const char *exit_sequence);
void pv_crash_restore_disarm(void);
