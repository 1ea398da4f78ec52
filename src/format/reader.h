/* What a format's row needs in order to be read. load.h does the rest: it opens the file, chooses
 * the reader, names the file in errors, filters, and merges.
 *
 * A reader gets an empty profile of its own. If its samples have no times, as in collapsed stacks,
 * it adds at least one process and thread (pid and tid 0 if they are not known), then frames and
 * stacks, and then pv_profile_add_total() for each count, with pv_values_add() for any other
 * values. Of the run it sets what the file tells; the rest stays unknown: PV_MODE_UNKNOWN, and 0
 * for the rate and the times. It may ignore the profile's detail and the span, and need not look at
 * pv_input_failure(), which overrides its result. */
#pragma once

#include "format/io/input.h"
#include "profile/transform/filter.h"

enum {
    PV_READER_PEEK_SIZE = 4096,
    PV_READER_MOST_DEPTH = 100000, /* several times the frames that the engines keep */
};

#define PV_WHAT_IS_READ                                                                            \
    "pitviper reads its recordings and HTML reports, pprof, speedscope, vmprof, the text of "      \
    "'perf "                                                                                       \
    "script', and collapsed stacks such as 'main;work 12'"

struct pv_reading {
    struct pv_input *input;
    struct pv_profile *profile;
    struct pv_span
        span;       /* a sample whose time is outside it is to be left out: see pv_sample_clip() */
    bool has_times; /* set by the reader: every sample in the file has one */
    bool has_bins;  /* or: every sample is in a bin, which is enough for the span and for `bins` */
};

struct pv_reader {
    /* By a file's first bytes, after any gzip. */
    bool (*recognises)(struct pv_cursor start);
    struct pv_error *(*read)(struct pv_reading *reading);
    bool is_guess; /* so a file that it cannot read may well be of another format */
};

/* Fails if the profile is past the limits on what is distinct, or on the sum of counts. It is
 * cheap, and a reader calls it as it goes, so that such a file is refused early. */
PV_MUST_CHECK struct pv_error *pv_reader_check_limits(const struct pv_profile *profile);

/* The same once a file has been read, with the limits that take a pass over the profile. A few
 * bytes can refer to a long name or a deep stack, which a writer then spells out each time. */
PV_MUST_CHECK struct pv_error *pv_reader_check_whole(const struct pv_profile *profile);

/* Fails past the limit on a stack's frames. */
PV_MUST_CHECK struct pv_error *pv_reader_check_depth(size_t frames);

/* Adds the bytes, up to any NUL, to the profile's strings. */
pv_string_id pv_reader_string(struct pv_profile *profile, struct pv_cursor bytes);

/* The same for a JSON string. Any other value gives the empty string. */
pv_string_id pv_reader_json_string(struct pv_profile *profile, struct pv_cursor value);

/* Passes each line of text to `read`, whether it ends in LF, CRLF or CR, and puts its number before
 * an error. Empty lines may be skipped. */
PV_MUST_CHECK struct pv_error *
pv_reader_each_line(struct pv_input *input,
                    struct pv_error *(*read)(void *context, struct pv_cursor line), void *context);

/* Moves past a byte order mark and white space. */
void pv_reader_skip_space(struct pv_cursor *text);

/* The nearest number of samples to a time. A stack that has any time was seen, so it gets one. */
uint64_t pv_reader_samples_in(uint64_t time, uint64_t period);

/* An id that is too large to be the kernel's is the runtime's. */
void pv_reader_set_thread_id(struct pv_profile_thread *thread, uint64_t id);

/* Adds bytes of memory growth to a total. A file with none gets no such type of value. */
void pv_reader_add_growth(struct pv_profile *profile, uint32_t total, uint64_t bytes);
