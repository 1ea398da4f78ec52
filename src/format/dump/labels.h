/* The labels of a dump's threads and tasks. Nothing is written for the empty set. */
#pragma once

#include "base/cursor.h"
#include "base/json_writer.h"
#include "format/dump/text.h"

/* A line for each, such as `[request: GET /orders]`. */
void pv_dump_put_labels(const struct pv_dump_text *writer, pv_label_set_id set);

/* The key "labels", with an object. */
void pv_dump_put_label_keys(struct pv_json_writer *json, const struct pv_profile *profile,
                            pv_label_set_id set);

/* Reads that object. A member that is not text is left out. */
pv_label_set_id pv_dump_read_labels(struct pv_profile *profile, struct pv_cursor object);

static inline pv_label_set_id pv_dump_labels_of(const struct pv_profile *profile,
                                                const struct pv_timeline_row *row)
{
    return pv_timeline_get(&profile->timeline, row).labels;
}
