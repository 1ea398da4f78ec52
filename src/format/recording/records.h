/* The numbers of the recording format, which docs/reference/recording.md describes.
 * None ever changes. */
#pragma once

#include <stdint.h>

/* Goes up only for a change that an older reader would get wrong by skipping it. */
#define PV_RECORDING_VERSION 2

enum pv_record_kind {
    PV_RECORD_STRING = 1,
    PV_RECORD_FRAME = 2,
    PV_RECORD_STACK = 3,
    PV_RECORD_PROCESS = 4,
    PV_RECORD_THREAD = 5,
    PV_RECORD_SAMPLES = 6,
    PV_RECORD_TOTAL = 7,
    PV_RECORD_RESIDENT = 8,
    PV_RECORD_SOURCE = 9,
    PV_RECORD_RUN = 10,
    PV_RECORD_PROGRESS = 11,
    PV_RECORD_LOSS = 12,
    PV_RECORD_END = 13,
    PV_RECORD_VALUE_TYPE = 14,
    PV_RECORD_LABELS = 15,
    PV_RECORD_LINK = 16,
    PV_RECORD_COMPLETE = 17,
    PV_RECORD_MY_CODE = 18,
    PV_RECORD_FORK = 19,
    PV_RECORD_ONGOING_WAIT = 20,
    PV_RECORD_QUOTA = 21,
    PV_RECORD_MEMORY = 23,
    PV_RECORD_INTERIM_GROWTH = 24,
    PV_RECORD_KIND_COUNT,
};

/* Samples are stored a column at a time, which compresses better than rows. */
enum pv_column {
    PV_COLUMN_TIME,
    PV_COLUMN_THREAD,
    PV_COLUMN_STACK,
    PV_COLUMN_STATE,
    PV_COLUMN_CATEGORY,
    /* Each of these is empty if it would say nothing: all weights are 1, or all the rest 0. */
    PV_COLUMN_VALUES, /* version 1 ends with this one, in which it has KiB of memory growth */
    PV_COLUMN_WEIGHT,
    PV_COLUMN_LABELS,
    PV_COLUMN_LINK,
    PV_COLUMN_WAITS, /* from here on they may be missing altogether */
    PV_COLUMN_REQUEST,
    PV_COLUMN_COUNT,
};

/* The column of states has each sample's enum pv_continuity from this bit on. */
#define PV_CONTINUITY_SHIFT 8

/* Signed numbers are stored as 0, -1, 1, -2, ... */
static inline uint64_t pv_zigzag_encode(int64_t value)
{
    return value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1;
}

static inline int64_t pv_zigzag_decode(uint64_t stored)
{
    return (int64_t)(stored & 1 ? ~(stored >> 1) : stored >> 1);
}
