/* Takes apart the output of a command that was run in many places at once.
 *
 * Launchers interleave the lines, and label each: "[1,3]<stdout>:" (mpirun --tag-output), " 3: "
 * (srun --label), "node3: " (pdsh), or "[3] " and the like. The lines of one label are a stream. */
#pragma once

#include "base/intern.h"
#include "base/text.h"
#include "format/io/input.h"

struct pv_dump_stream {
    char *name; /* such as "node3" or "task 3"; "" for the lines without a label */
    struct pv_text text;
};

/* All zeros is empty. */
struct pv_streams {
    PV_ARRAY(struct pv_dump_stream) list; /* in the order of their first lines */
    struct pv_intern labels;              /* at the same index */
    uint32_t current;                     /* the stream of the last line */
    bool is_within_line;
};

/* After a failure, which does not name the file, the streams have what came before it. */
PV_MUST_CHECK struct pv_error *pv_streams_read(struct pv_streams *streams, struct pv_input *input);
void pv_streams_release(struct pv_streams *streams);
