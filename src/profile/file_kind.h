/* What a file that a frame names is, by its name alone. */
#pragma once

enum pv_file_kind {
    PV_FILE_UNKNOWN,
    PV_FILE_PYTHON,
    PV_FILE_NATIVE_SOURCE,
    PV_FILE_LIBRARY, /* or an interpreter's executable */
};

enum pv_file_kind pv_file_kind_of(const char *path);
