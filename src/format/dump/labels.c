#include "format/dump/labels.h"

#include "base/json_lookup.h"
#include "format/reader.h"
#include "profile/model/labels.h"

void pv_dump_put_labels(const struct pv_dump_text *writer, pv_label_set_id set)
{
    struct pv_labels labels = pv_labels_get(writer->profile, set);
    for (size_t i = 0; i < labels.count; i++) {
        fprintf(writer->out, "%*s", writer->margin, "");
        pv_dump_put(writer, "    [", PV_PLAIN,
                    pv_profile_string(writer->profile, labels.items[i].key));
        pv_dump_put(writer, ": ", PV_BOLD,
                    pv_profile_string(writer->profile, labels.items[i].text));
        fputs("]\n", writer->out);
    }
}

void pv_dump_put_label_keys(struct pv_json_writer *json, const struct pv_profile *profile,
                            pv_label_set_id set)
{
    if (!set)
        return;
    struct pv_labels labels = pv_labels_get(profile, set);
    pv_json_begin_object(json, "labels");
    for (size_t i = 0; i < labels.count; i++)
        pv_json_put_string(json, pv_profile_string(profile, labels.items[i].key),
                           pv_profile_string(profile, labels.items[i].text));
    pv_json_end_object(json);
}

pv_label_set_id pv_dump_read_labels(struct pv_profile *profile, struct pv_cursor object)
{
    struct pv_cursor pairs = pv_json_lookup_pairs(object);
    if (!pairs.left)
        return 0;
    struct pv_labels labels = {0};
    for (struct pv_cursor key; (key = pv_json_lookup_next(&pairs)).left;) {
        struct pv_label label = {.key = pv_reader_json_string(profile, key)};
        label.text = pv_reader_json_string(profile, pv_json_lookup_next(&pairs));
        if (label.key && label.text && !pv_labels_add(&labels, label))
            break;
    }
    return pv_labels_intern(profile, &labels);
}
