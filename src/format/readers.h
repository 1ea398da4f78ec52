/* The reader of each format. Other layers reach them through load.h. */
#pragma once

#include "format/reader.h"

extern const struct pv_reader pv_recording_reader;
extern const struct pv_reader pv_pprof_reader;
extern const struct pv_reader pv_collapsed_reader;
extern const struct pv_reader pv_vmprof_reader;
