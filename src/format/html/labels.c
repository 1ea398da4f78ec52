#include "format/html/labels.h"

#include <inttypes.h>

#include "format/html/tables.h"
#include "profile/model/labels.h"

/* A number is text there too, as JavaScript's cannot hold 64 bits. */
static void put_pairs(struct pv_json_writer *json, const struct pv_profile *profile,
                      const struct pv_intern *pairs)
{
    pv_json_begin_array(json, "pairs");
    for (uint32_t i = 0; i < pv_intern_count(pairs); i++) {
        const struct pv_label *label = pv_intern_bytes(pairs, i);
        PV_AUTO(pv_text) value = {0};
        pv_labels_spell(profile, label, &value);
        pv_json_begin_object(json, NULL);
        pv_html_put_text(json, "key", pv_profile_string(profile, label->key));
        pv_html_put_text(json, "value", pv_text_string(&value));
        if (!label->text)
            pv_html_put_text(json, "unit", pv_profile_string(profile, label->unit));
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

void pv_html_put_labels(struct pv_json_writer *json, const struct pv_profile *profile)
{
    PV_AUTO(pv_intern) sets = {0}, pairs = {0};
    PV_AUTO_ARRAY PV_ARRAY(uint32_t) numbers = {0};
    pv_intern_add(&sets, &(pv_label_set_id){0}, sizeof(pv_label_set_id));
    if (pv_intern_count(&profile->label_sets) > 1)
        PV_EACH (total, &profile->totals)
            PV_PUSH(&numbers, pv_intern_add(&sets, &total->labels, sizeof(total->labels)));
    if (pv_intern_count(&sets) == 1)
        return;
    pv_json_begin_object(json, "labels");
    PV_JSON_COLUMN(json, "totals", numbers.count, numbers.items[i]);
    const struct pv_episode *episodes = profile->episodes.list.items;
    PV_JSON_COLUMN(json, "episodes", profile->episodes.list.count,
                   pv_intern_add(&sets, &episodes[i].labels, sizeof(episodes->labels)));
    pv_json_begin_array(json, "sets");
    for (uint32_t set = 0; set < pv_intern_count(&sets); set++) {
        struct pv_labels labels =
            pv_labels_get(profile, *(const pv_label_set_id *)pv_intern_bytes(&sets, set));
        PV_JSON_COLUMN(json, NULL, labels.count,
                       pv_intern_add(&pairs, &labels.items[i], sizeof(*labels.items)));
    }
    pv_json_end_array(json);
    put_pairs(json, profile, &pairs);
    pv_json_end_object(json);
}

static struct pv_label read_pair(struct pv_profile *profile, struct pv_cursor object)
{
    struct pv_cursor unit = pv_json_lookup_member(object, "unit");
    struct pv_label label = {
        .key = pv_reader_json_string(profile, pv_json_lookup_member(object, "key"))};
    pv_string_id value = pv_reader_json_string(profile, pv_json_lookup_member(object, "value"));
    if (unit.left) {
        label.unit = pv_reader_json_string(profile, unit);
        label.number = strtoimax(pv_profile_string(profile, value), NULL, 10);
    } else {
        label.text = value;
    }
    return label;
}

struct pv_error *pv_html_decode_labels(struct pv_html_decoder *decoder, struct pv_html_ids *sets,
                                       struct pv_cursor *column)
{
    struct pv_cursor table = decoder->members[PV_HTML_LABELS];
    PV_AUTO_ARRAY PV_ARRAY(struct pv_label) pairs = {0};
    struct pv_cursor items = pv_html_column(table, "pairs");
    for (struct pv_cursor item; (item = pv_json_lookup_next(&items)).left;) {
        PV_PUSH(&pairs, read_pair(decoder->profile, item));
        PV_TRY(pv_html_check_rows(pairs.count));
        PV_TRY(pv_reader_check_limits(decoder->profile));
    }
    items = pv_html_column(table, "sets");
    for (struct pv_cursor item; !decoder->is_bad && (item = pv_json_lookup_next(&items)).left;) {
        struct pv_labels labels = {0};
        for (struct pv_cursor list = pv_json_lookup_items(item), number;
             !decoder->is_bad && (number = pv_json_lookup_next(&list)).left;) {
            uint64_t index = pv_html_number(decoder, number, UINT32_MAX);
            decoder->is_bad |= index >= pairs.count || !pv_labels_add(&labels, pairs.items[index]);
        }
        PV_PUSH(&sets->ids, pv_labels_intern(decoder->profile, &labels));
        PV_TRY(pv_html_check_rows(sets->ids.count));
        PV_TRY(pv_reader_check_limits(decoder->profile));
    }
    *column = pv_html_column(table, "totals");
    return NULL;
}
