/* Decodes the records of a .pitviper file, of any version, into a profile. Ids in the file are
 * checked, and mapped to the profile's. */
#pragma once

#include "format/reader.h"

/* By an id in the file, the id in the profile. */
struct pv_id_table {
    PV_ARRAY(uint32_t) ids;
};

struct pv_decoder {
    struct pv_reading *reading;
    struct pv_profile *profile;
    uint32_t version;
    struct pv_id_table strings, frames, stacks, threads, label_sets, links,
        types;                     /* processes keep their ids */
    struct pv_map whole_processes; /* by process: 1 + the entry that stands for all its threads */
    struct pv_map sources;         /* by file: 1 + the index in the profile */
    PV_ARRAY(struct pv_ongoing_wait) ongoing;
    struct pv_interim_table interim;
    int64_t last_time; /* of any sample, within the span or not */
    bool has_ended, has_unknown_loss;
};

void pv_decoder_init(struct pv_decoder *decoder, struct pv_reading *reading, uint32_t version);

/* Takes the records of one chunk. Fails on one that breaks the format's rules, or a limit. */
PV_MUST_CHECK struct pv_error *pv_decoder_take(struct pv_decoder *decoder,
                                               struct pv_cursor records);

/* For a file that has no end: counts the waits that went on, as far as the run is known. */
PV_MUST_CHECK struct pv_error *pv_decoder_add_ongoing_waits(struct pv_decoder *decoder);

/* After the last record: counts the growth of each process that has none but an interim one. */
PV_MUST_CHECK struct pv_error *pv_decoder_add_interim_growth(struct pv_decoder *decoder);

void pv_decoder_release(struct pv_decoder *decoder);
