/* Tells each language's source, native source and shared libraries apart by a file's name. */
#pragma once

#include "profile/model/profile.h"

/* The modules that are built into Node, and into Ruby. */
#define PV_NODE_LIBRARY_PATTERN "node:[a-z_]*"
#define PV_RUBY_LIBRARY_PATTERN "<internal:*"

enum pv_file_kind {
    PV_FILE_UNKNOWN,
    PV_FILE_PYTHON,
    PV_FILE_JAVA, /* or another language of the JVM */
    PV_FILE_JAVASCRIPT,
    PV_FILE_RUBY,
    PV_FILE_NATIVE_SOURCE,
    PV_FILE_LIBRARY, /* or an interpreter's executable */
};

enum pv_file_kind pv_file_kind_of(const char *path);

/* The kind of the frames in such a file. It is native if the file's is unknown. */
enum pv_frame_kind pv_file_kind_of_frames(enum pv_file_kind kind);
