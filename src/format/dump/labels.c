#include "format/dump/labels.h"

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
