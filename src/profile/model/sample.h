/* A sample, and the total of samples that are alike. Their ids index the tables of profile.h.
 *
 * Besides a thread and a stack, a sample has
 * - a weight: the ticks that it stands for. A timer's sample weighs 1, a wait as many ticks as it
 *   lasted, and an event that takes no time, such as an allocation, 0. Counts of "samples" in every
 *   output are sums of weights;
 * - values, such as bytes, each of a type with a name and a unit, as in pprof (values.h);
 * - labels, such as the request that it served (labels.h);
 * - a link to a second stack, such as that of the thread that woke it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t pv_string_id; /* 0 is the empty string */
typedef uint32_t pv_frame_id;
typedef uint32_t pv_stack_id; /* 0 is the stack of no frames */
typedef uint32_t pv_thread_id;
typedef uint32_t pv_process_id;
typedef uint32_t pv_label_set_id; /* 0 is the empty set */
typedef uint32_t pv_link_id;      /* 0 is no link */
typedef uint32_t pv_value_id;     /* a type of value */

#define PV_NO_THREAD UINT32_MAX

enum pv_sample_state {
    PV_SAMPLE_ACTIVE = 1 << 0, /* running or ready to run */
    PV_SAMPLE_HOLDS_GIL = 1 << 1,
    PV_SAMPLE_BLOCKS_OTHERS = 1 << 2, /* it holds the GIL while another thread waits for it */
    PV_SAMPLE_CHARGED = 1 << 3,       /* a native worker's, under the stack of its caller */
    PV_SAMPLE_SUSPENDED = 1 << 4,     /* a task's or greenlet's, which no thread is running */
    PV_SAMPLE_ROUGH =
        1 << 5, /* its category rests on the GIL alone, as its registers were not seen */
    /* Its link is to the thread that then had what it waits for, rather than to its waker. */
    PV_SAMPLE_LINKS_OWNER = 1 << 6,
    PV_SAMPLE_ANY_STATE = (PV_SAMPLE_LINKS_OWNER << 1) - 1,
};

/* What a thread's time goes to. Files hold the numbers, so they never change. */
enum pv_category {
    PV_CATEGORY_UNKNOWN,
    PV_CATEGORY_PYTHON,
    PV_CATEGORY_NATIVE,
    PV_CATEGORY_KERNEL,
    PV_CATEGORY_GIL_WAIT,
    PV_CATEGORY_LOCK,
    PV_CATEGORY_IO,
    PV_CATEGORY_SLEEP,
    PV_CATEGORY_CPU_WAIT, /* ready to run, but without a CPU or out of quota */
    PV_CATEGORY_JAVA,
    PV_CATEGORY_JAVASCRIPT,
    PV_CATEGORY_RUBY,
    PV_CATEGORY_COUNT,
};

extern const char *const pv_category_names[PV_CATEGORY_COUNT];

static inline bool pv_category_is_wait(unsigned category)
{
    return category >= PV_CATEGORY_GIL_WAIT && category <= PV_CATEGORY_CPU_WAIT;
}

/* What is known of the time since its thread's previous sample. A turn is a stretch that an event
 * loop gives to one callback, task or greenlet, or the time between two such. Files hold the
 * numbers, so they never change. */
enum pv_continuity {
    PV_CONTINUITY_UNKNOWN,
    PV_CONTINUITY_NEW_TURN,
    PV_CONTINUITY_SAME_TURN,
    PV_CONTINUITY_UNMOVED, /* the thread has not run, so it is in the very same calls */
};

/* The first two types follow from the weight, and are never stored. Files hold the numbers. */
enum {
    PV_VALUE_SAMPLES,
    PV_VALUE_TIME, /* the weight over the rate, in nanoseconds */
    PV_FIRST_STORED_VALUE,
};

enum {
    PV_MOST_SAMPLE_VALUES = 4 /* of a sample with a time; a total can have all the profile's */
};

struct pv_value {
    pv_value_id type;
    uint64_t amount;
};

/* A second stack, which may be of any thread or process of the profile. */
struct pv_link {
    pv_thread_id thread; /* PV_NO_THREAD for a stack of none, such as [timer] */
    pv_stack_id stack;
};

/* It holds no pointer, so it can be copied and queued until its stack is known. */
struct pv_sample {
    int64_t time; /* of its first tick, in nanoseconds since the run's first */
    pv_thread_id thread;
    pv_stack_id stack;
    uint16_t state;    /* enum pv_sample_state bits */
    uint16_t category; /* enum pv_category */
    uint32_t weight;
    pv_label_set_id labels;
    pv_link_id link;
    /* How many waits it stands for, if they were counted. A short one is sampled only by chance, so
     * it stands for several. */
    uint32_t waits;
    /* These three are no part of a total. */
    uint32_t request;   /* the serial number of the one that it served, or 0 */
    int32_t tid;        /* while recording: tells apart the threads that share an entry */
    uint8_t continuity; /* enum pv_continuity */
    uint8_t value_count;
    struct pv_value values[PV_MOST_SAMPLE_VALUES];
};

/* All samples that are alike but for their time, weight and values. values.h has its values. */
struct pv_total {
    pv_thread_id thread;
    pv_stack_id stack;
    uint16_t state, category;
    pv_label_set_id labels;
    pv_link_id link;
    uint32_t next;  /* 1 + the index of another total with the same hash key, or 0 */
    uint64_t count; /* the sum of the weights */
    uint64_t waits;
};

static inline bool pv_total_is_on_cpu(const struct pv_total *total)
{
    return (total->state & PV_SAMPLE_ACTIVE) && total->category != PV_CATEGORY_CPU_WAIT;
}

/* `type` is from pv_values_define(). An amount of 0 takes no room. False if there is none left. */
bool pv_sample_add_value(struct pv_sample *sample, pv_value_id type, uint64_t amount);

/* For pv_sample_clip(). */
bool pv_sample_clip_ticks(struct pv_sample *sample, int64_t period, int64_t from, int64_t to);

/* Keeps the ticks from the time `from` up to, but without, `to`, and their share of the values.
 * Ticks are `period` apart, or all at one time if that is 0. False if none is in the range. */
static inline bool pv_sample_clip(struct pv_sample *sample, int64_t period, int64_t from,
                                  int64_t to)
{
    if (sample->weight <= 1 || period == 0)
        return sample->time >= from && sample->time < to;
    return pv_sample_clip_ticks(sample, period, from, to);
}
