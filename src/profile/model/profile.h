/* A profile in memory: what the resolver and the file readers fill, and every output reads.
 *
 * It is laid out much as pprof's is. Strings, frames, stacks, sets of labels and links are
 * interned, so memory grows with what is distinct. Ids index their table, count up from 0 and stay
 * valid for the profile's life. Each sample (sample.h) is added to the total of those like it; its
 * time is kept only at the higher levels of enum pv_detail.
 *
 * Strings are stored as the target gave them, in any encoding: whoever shows one escapes it
 * (base/text.h). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/intern.h"
#include "base/loss.h"
#include "base/map.h"
#include "base/quota.h"
#include "profile/model/coverage.h"
#include "profile/model/episode.h"
#include "profile/model/histogram.h"
#include "profile/model/memory.h"
#include "profile/model/timeline.h"
#include "profile/model/wait.h"

#define PV_NO_PROCESS UINT32_MAX

/* A century, which keeps every sum of times far from overflow. */
#define PV_LONGEST_RUN (PV_SECOND * 3600 * 24 * 365 * 100)

enum pv_mode {
    PV_MODE_CPU,  /* threads that are running or ready to run */
    PV_MODE_WALL, /* all threads */
    PV_MODE_GIL,  /* threads that hold the GIL */
    PV_MODE_COUNT,
    PV_MODE_UNKNOWN = PV_MODE_COUNT, /* of a file that does not tell */
};

extern const char *const pv_mode_names[PV_MODE_COUNT + 1];

/* Files hold the numbers, so they never change. */
enum pv_frame_kind {
    PV_FRAME_PYTHON,
    PV_FRAME_NATIVE,
    PV_FRAME_KERNEL,
    PV_FRAME_MARKER, /* no code: a name in square brackets, such as [truncated] */
    PV_FRAME_JAVA,
    PV_FRAME_JAVASCRIPT,
    PV_FRAME_RUBY,
    PV_FRAME_KIND_COUNT,
};

/* Whether such frames are of a language that a runtime runs. */
static inline bool pv_frame_kind_is_language(unsigned kind)
{
    return kind != PV_FRAME_NATIVE && kind != PV_FRAME_KERNEL && kind != PV_FRAME_MARKER;
}

#define PV_KERNEL_MODULE "kernel"   /* the module of every kernel frame */
#define PV_GENERATED_MODULE "[jit]" /* and of a native frame that a JIT compiler has named */

/* Compared bytewise, so it has no padding. */
struct pv_frame {
    pv_string_id name;
    pv_string_id file;       /* the source file's full name, if known */
    pv_string_id short_file; /* the same, from the top of its package */
    pv_string_id module;     /* the path of a native frame's library */
    pv_string_id build_id;   /* of that library, in hexadecimal */
    int32_t line;            /* 0 if unknown */
    int32_t first_line;      /* where the function starts; 0 if unknown */
    uint16_t kind;           /* enum pv_frame_kind */
    uint16_t is_entry;       /* a Python frame that native code called */
};

struct pv_function_name {
    pv_string_id name, file; /* as its frames have them */
};

/* A stack is its leaf frame on top of a shorter stack, whose id is lower. */
struct pv_stack {
    pv_stack_id caller;
    pv_frame_id frame;
};

/* What else may be known of a process. */
enum pv_tag {
    PV_TAG_NAME, /* the kernel's, of at most 15 bytes */
    PV_TAG_APPLICATION,
    PV_TAG_CONTAINER_ID,
    PV_TAG_CONTAINER_NAME,
    PV_TAG_POD,
    PV_TAG_POD_NAMESPACE,
    PV_TAG_COUNT,
};

/* As keys of labels. Files hold them, so they never change. */
extern const char *const pv_tag_names[PV_TAG_COUNT];

/* Where a process of a dump runs, and its part in a distributed job. It has no padding. */
struct pv_placement {
    pv_string_id host;
    pv_string_id source; /* in a merge, if there is no host: its file or the like */
    int32_t rank;
    uint16_t has_rank;
    uint16_t inherits_rank; /* it is a child of the rank's own process */
};

/* A process that calls exec gets a new entry under the same pid. */
struct pv_profile_process {
    int32_t pid;
    pv_process_id parent; /* a lower id, or PV_NO_PROCESS */
    pv_string_id command;
    pv_string_id executable;
    pv_string_id runtime;              /* such as "Python v3.12.1"; empty if it has none */
    pv_string_id tags[PV_TAG_COUNT];   /* each may be empty */
    struct pv_function_name forked_in; /* where its parent called fork(); empty if not known */
    struct pv_placement placement;
};

/* A variable in a dump. */
struct pv_local {
    uint32_t frame; /* counts the Python frames from the leaf */
    pv_string_id name, value;
    bool is_argument;
    uint64_t address;
};

/* The variables of one stack: a part of the profile's, in order of frame. */
struct pv_locals {
    uint32_t first, count;
    uint32_t frames; /* for how many, from the leaf, they were read */
};

/* Unless the profile keeps threads apart, one entry with tid 0 stands for all of a process. */
struct pv_profile_thread {
    pv_process_id process;
    int32_t tid;
    uint64_t runtime_id;           /* Python's threading.get_ident(); 0 for a native thread */
    pv_string_id name;             /* the last one seen */
    uint32_t first_task, end_task; /* its tasks lie within this part of the profile's */
    /* Only in a dump with native frames: its system call, and the file or socket of that. */
    pv_string_id blocked_in, blocked_on;
    struct pv_locals locals; /* only in a dump */
    struct pv_wait wait;     /* likewise */
};

/* A task or greenlet in a dump. Each follows the one that awaits it, at one more depth. */
struct pv_task {
    pv_thread_id thread;
    uint32_t depth;
    uint64_t address, awaiter; /* that is an address too, or 0 */
    pv_string_id kind, name;
    bool is_running; /* so its frames are its thread's */
    pv_label_set_id labels;
    pv_stack_id stack;
    struct pv_locals locals;
};

/* The amounts of one type of value. values.h has the calls. */
struct pv_value_column {
    pv_string_id name, unit;
    uint64_t sum;
    PV_ARRAY(uint64_t) by_total; /* as far as the last that has any */
};

/* A wait that has not ended, and so has no sample yet. ongoing.h has the calls. It is compared
 * bytewise, so it has no padding. */
struct pv_ongoing_wait {
    int64_t time;
    pv_thread_id thread;
    pv_stack_id stack;
    pv_label_set_id labels;
    uint32_t request;
    uint16_t state, category;
    uint32_t is_open; /* or else this place in the table holds none */
};

/* A process's resident size, from that time on. */
struct pv_resident {
    int64_t time;
    pv_process_id process;
    uint64_t bytes;
};

struct pv_source_file {
    pv_string_id file; /* as frames have it */
    pv_string_id text;
};

/* The facts and counters of the run that made the profile. */
struct pv_run {
    pv_string_id command; /* of the profiled program */
    pv_string_id engine;
    pv_string_id host, service; /* may be empty */
    pv_string_id my_code;       /* installed packages that are the user's, between commas */
    enum pv_mode mode;
    uint32_t rate;    /* ticks a second that were asked for; 0 if a file does not tell */
    int64_t started;  /* nanoseconds since the epoch */
    int64_t duration; /* nanoseconds */
    uint64_t ticks;   /* that took place */
    uint64_t samples; /* the sum of their weights */
    uint64_t losses[PV_LOSS_COUNT];
    struct pv_quota_use quota;
    bool is_uncounted; /* its file has amounts, but does not tell how many samples they rest on */
    bool is_complete;  /* it covers a program from its start until it ended by itself */
};

/* What a profile keeps. Each level tells more than the one before, and costs more memory. */
enum pv_detail {
    PV_DETAIL_STACKS,   /* totals for each process */
    PV_DETAIL_THREADS,  /* totals for each thread */
    PV_DETAIL_BINS,     /* and roughly when they fell; only the first thousands of threads */
    PV_DETAIL_TIMELINE, /* every sample; those with a weight in order of time for each thread */
};

struct pv_profile {
    struct pv_run run;
    enum pv_detail detail;
    bool queues_samples; /* whatever the detail, for a writer that empties `queue` */
    bool shows_threads, shows_processes; /* its file had them at the root of each stack */
    /* About how many bytes all that is distinct takes. From `size_limit` on, unless that is 0, each
     * new string, frame, stack and total is replaced by [profile full]. */
    size_t size, size_limit;
    pv_value_id shown_value; /* what views add up; see values.h */
    uint64_t joined_samples; /* see native_join.h */
    size_t thread_limit;     /* that are kept apart, if it is not 0 */
    struct pv_intern strings;
    struct pv_intern frames;
    struct pv_intern label_sets, links;
    PV_ARRAY(struct pv_stack) stacks;
    PV_ARRAY(struct pv_profile_process) processes;
    PV_ARRAY(struct pv_profile_thread) threads;
    PV_ARRAY(struct pv_total) totals;
    PV_ARRAY(struct pv_value_column) values; /* from PV_FIRST_STORED_VALUE on */
    struct pv_histogram bins;                /* only at PV_DETAIL_BINS */
    struct pv_coverage coverage;
    struct pv_timeline timeline, queue;
    struct pv_sample_observer observer; /* all zeros is none */
    struct pv_episodes episodes;
    uint32_t last_request; /* the highest serial number of any sample */
    PV_ARRAY(struct pv_ongoing_wait) ongoing;
    PV_ARRAY(uint32_t) free_ongoing;       /* places in that table */
    PV_ARRAY(struct pv_resident) resident; /* in order of time for each process */
    PV_ARRAY(struct pv_memory_summary) memory;
    struct pv_interim_table interim;
    PV_ARRAY(struct pv_source_file) sources; /* at most one for a file */
    PV_ARRAY(struct pv_local) locals;
    PV_ARRAY(struct pv_task) tasks;
    struct pv_file_labels *file_labels; /* see file_labels.h */
    struct pv_map stack_ids;            /* by caller and frame */
    struct pv_map total_indexes;        /* by a hash of thread, stack, labels and link */
};

void pv_profile_init(struct pv_profile *profile, enum pv_detail detail);
void pv_profile_release(struct pv_profile *profile);

pv_string_id pv_profile_add_string(struct pv_profile *profile, const char *string);
pv_frame_id pv_profile_add_frame(struct pv_profile *profile, const struct pv_frame *frame);
pv_frame_id pv_profile_add_marker(struct pv_profile *profile, const char *name);
pv_stack_id pv_profile_add_stack(struct pv_profile *profile, pv_stack_id caller, pv_frame_id frame);
/* A link that is new to a full profile leads to [profile full]. */
pv_link_id pv_profile_add_link(struct pv_profile *profile, struct pv_link link);
pv_process_id pv_profile_add_process(struct pv_profile *profile, struct pv_profile_process process);
pv_thread_id pv_profile_add_thread(struct pv_profile *profile, struct pv_profile_thread thread);
void pv_profile_add_task(struct pv_profile *profile, struct pv_task task);
/* Adds to one of the profile's tables, and counts that towards its size, whether it is full or not.
 */
uint32_t pv_profile_intern(struct pv_profile *profile, struct pv_intern *table, const void *bytes,
                           size_t size);

/* Allocates nothing once its total exists, unless times are kept. */
void pv_profile_add_sample(struct pv_profile *profile, const struct pv_sample *sample);

enum {
    PV_SAMPLE_BATCH = 64 /* what is fetched for so many stays in the CPU's nearest cache */
};

/* The same for up to a batch, whose waits for memory then overlap. */
void pv_profile_add_samples(struct pv_profile *profile, const struct pv_sample *samples,
                            size_t count);

/* For several that are alike, as those of tasks can be. */
void pv_profile_add_alike(struct pv_profile *profile, const struct pv_sample *sample,
                          uint32_t count);

/* For samples whose times are not known, which the timeline then lacks. `next` is ignored.
 * Returns the index of the total that now counts them, for pv_values_add(). */
uint32_t pv_profile_add_total(struct pv_profile *profile, const struct pv_total *total);

/* Forgets the totals and their values. The run's counters stay. */
void pv_profile_drop_totals(struct pv_profile *profile);

/* Passes each total to `rewrite`, which may change all but its count, or return false to drop it.
 * Totals that are then alike are merged, with their values and bins. The timeline is left as it is.
 */
void pv_profile_rewrite_totals(struct pv_profile *profile,
                               bool (*rewrite)(void *context, struct pv_total *total),
                               void *context);

/* For qsort_r(): orders rows of the timeline by process, and in each the oldest thread first. */
int pv_profile_compare_threads(const void *left, const void *right, void *context);

/* Empties the timeline and the bins. The totals stay. */
void pv_profile_drop_times(struct pv_profile *profile);

/* The time from the run's start to its end: its duration, and any gaps between its intervals. */
int64_t pv_profile_extent(const struct pv_profile *profile);

static inline bool pv_profile_is_full(const struct pv_profile *profile)
{
    return profile->size_limit && profile->size >= profile->size_limit;
}

static inline bool pv_profile_keeps_threads(const struct pv_profile *profile)
{
    return profile->detail >= PV_DETAIL_THREADS || profile->shows_threads;
}

/* Whether the timeline holds every sample. Otherwise it holds none. */
static inline bool pv_profile_is_timed(const struct pv_profile *profile)
{
    return profile->timeline.count || !profile->totals.count;
}

/* Nanoseconds between ticks; 0 if the rate is not known. */
static inline int64_t pv_run_period(const struct pv_run *run)
{
    return run->rate ? PV_SECOND / run->rate : 0;
}

/* Counts from a file can be of any size, so a sum stops at the largest number. */
static inline uint64_t pv_count_add(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

/* Strings and frames never move. */
static inline const char *pv_profile_string(const struct pv_profile *profile, pv_string_id id)
{
    return pv_intern_bytes(&profile->strings, id);
}

static inline const struct pv_frame *pv_profile_frame(const struct pv_profile *profile,
                                                      pv_frame_id id)
{
    return pv_intern_bytes(&profile->frames, id);
}

/* `id` is not 0. */
static inline const struct pv_link *pv_profile_link(const struct pv_profile *profile, pv_link_id id)
{
    return pv_intern_bytes(&profile->links, id);
}
