/* Tells Python, JavaScript and native source and shared libraries apart by a file's name. */
#pragma once

/* The modules that are built into Node. */
#define PV_NODE_LIBRARY_PATTERN "node:[a-z_]*"

enum pv_file_kind {
    PV_FILE_UNKNOWN,
    PV_FILE_PYTHON,
    PV_FILE_JAVASCRIPT,
    PV_FILE_NATIVE_SOURCE,
    PV_FILE_LIBRARY, /* or an interpreter's executable */
};

enum pv_file_kind pv_file_kind_of(const char *path);
