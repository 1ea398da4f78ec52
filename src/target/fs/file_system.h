/* Classifies file systems: those that can hang, and those whose files must not be read. */
#pragma once

#include "base/cursor.h"

enum pv_file_system {
    PV_FILE_SYSTEM_LOCAL,
    /* NFS, FUSE and others that another machine or a program serves. Any call can hang. */
    PV_FILE_SYSTEM_NETWORK,
    /* Pseudo file systems such as /proc. Their files can reveal what only pitviper may see, and
     * reading them can have side effects. */
    PV_FILE_SYSTEM_KERNEL,
};

/* Classifies an open file by fstatfs(), which can itself hang on a network file system. */
enum pv_file_system pv_file_system_of(int fd);

/* Classifies a type name from /proc/PID/mountinfo. */
enum pv_file_system pv_file_system_named(struct pv_cursor type);
