/* The kinds of file system that need care. */
#pragma once

#include "base/cursor.h"

enum pv_file_system {
    PV_FILE_SYSTEM_LOCAL,
    /* Is served by another machine or a program, and so can hang. */
    PV_FILE_SYSTEM_NETWORK,
    /* Its files can show what pitviper alone may see, or change by being read. */
    PV_FILE_SYSTEM_KERNEL,
};

/* That of an open file. Asking can hang, if it is a slow one. */
enum pv_file_system pv_file_system_of(int fd);

/* By its type in /proc/PID/mountinfo. */
enum pv_file_system pv_file_system_named(struct pv_cursor type);
