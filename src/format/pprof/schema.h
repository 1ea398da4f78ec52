/* The field numbers of pprof's profile.proto, and the labels, comments and private fields in
 * which pitviper stores what pprof has no field for. Files hold them all, so none ever changes. */
#pragma once

#include "profile/model/profile.h"

enum {
    PV_PPROF_SAMPLE_TYPE = 1,
    PV_PPROF_SAMPLE = 2,
    PV_PPROF_MAPPING = 3,
    PV_PPROF_LOCATION = 4,
    PV_PPROF_FUNCTION = 5,
    PV_PPROF_STRING = 6,
    PV_PPROF_TIME = 9,
    PV_PPROF_DURATION = 10,
    PV_PPROF_PERIOD_TYPE = 11,
    PV_PPROF_PERIOD = 12,
    PV_PPROF_COMMENT = 13,
    PV_PPROF_DEFAULT_TYPE = 14,
};

enum {
    PV_PPROF_TYPE_NAME = 1,
    PV_PPROF_TYPE_UNIT = 2,
};

enum {
    PV_PPROF_SAMPLE_LOCATIONS = 1, /* leaf first */
    PV_PPROF_SAMPLE_VALUES = 2,
    PV_PPROF_SAMPLE_LABEL = 3,
    /* pitviper's own, which other readers skip: a Sample with the linked stack's locations, and the
     * labels of its thread. */
    PV_PPROF_SAMPLE_LINK = 1000,
};

enum {
    PV_PPROF_LABEL_KEY = 1,
    PV_PPROF_LABEL_STRING = 2,
    PV_PPROF_LABEL_NUMBER = 3,
    PV_PPROF_LABEL_UNIT = 4,
};

/* Of a mapping, a location and a function. It is never 0. */
enum {
    PV_PPROF_ID = 1
};

enum {
    PV_PPROF_MAPPING_START = 2,
    PV_PPROF_MAPPING_OFFSET = 4,
    PV_PPROF_MAPPING_FILE = 5,
    PV_PPROF_MAPPING_BUILD_ID = 6,
    PV_PPROF_MAPPING_HAS_FUNCTIONS = 7,
    PV_PPROF_MAPPING_HAS_FILES = 8,
    PV_PPROF_MAPPING_HAS_LINES = 9,
    PV_PPROF_MAPPING_HAS_INLINED = 10,
};

enum {
    PV_PPROF_LOCATION_MAPPING = 2,
    PV_PPROF_LOCATION_ADDRESS = 3,
    PV_PPROF_LOCATION_LINE = 4, /* an inlined function comes before its caller */
};

enum {
    PV_PPROF_LINE_FUNCTION = 1,
    PV_PPROF_LINE_NUMBER = 2,
};

enum {
    PV_PPROF_FUNCTION_NAME = 2,
    PV_PPROF_FUNCTION_SYSTEM_NAME = 3,
    PV_PPROF_FUNCTION_FILE = 4,
    PV_PPROF_FUNCTION_FIRST_LINE = 5,
    PV_PPROF_FUNCTION_SHORT_FILE = 1000, /* pitviper's own, which other readers skip */
};

/* A frame's mapping tells its kind. A marker has none, and a native frame has its library. */
static inline const char *pv_pprof_mapping_of(enum pv_frame_kind kind)
{
    static const char *const mappings[PV_FRAME_KIND_COUNT] = {
        [PV_FRAME_PYTHON] = "[python]", [PV_FRAME_KERNEL] = "[kernel.kallsyms]",
        [PV_FRAME_JAVA] = "[java]",     [PV_FRAME_JAVASCRIPT] = "[javascript]",
        [PV_FRAME_RUBY] = "[ruby]",
    };
    return mappings[kind];
}

/* pprof does not show a comment that starts with '#'. "KEY=VALUE" follows. A process that has
 * children may have no sample to carry its labels, so it gets "parent=PID PARENT_PID COMMAND". */
#define PV_PPROF_FACT "#pitviper "

/* The keys of labels. A process's tags go by pv_tag_names. */
#define PV_PPROF_KEY_PID "pid"
#define PV_PPROF_KEY_PARENT "parent_pid"
#define PV_PPROF_KEY_COMMAND "process_command"
#define PV_PPROF_KEY_TID "thread_id"
#define PV_PPROF_KEY_THREAD_NAME "thread_name"
#define PV_PPROF_KEY_HOST "host"
#define PV_PPROF_KEY_SERVICE "service"
#define PV_PPROF_KEY_STATE "state"
#define PV_PPROF_KEY_CATEGORY "category"
#define PV_PPROF_KEY_LINK "linked_stack" /* as text, for other readers */

/* Goes before the key of a sample's own label that would be taken for one of those. */
#define PV_PPROF_KEY_ESCAPE "label:"

/* A state is "active" or "idle", then those of these that hold. */
static const struct {
    enum pv_sample_state bit;
    const char *suffix;
} pv_pprof_states[] = {
    {PV_SAMPLE_HOLDS_GIL, "+gil"},   {PV_SAMPLE_BLOCKS_OTHERS, "+blocking"},
    {PV_SAMPLE_CHARGED, "+charged"}, {PV_SAMPLE_SUSPENDED, "+suspended"},
    {PV_SAMPLE_ROUGH, "+rough"},     {PV_SAMPLE_LINKS_OWNER, "+owned"},
};
