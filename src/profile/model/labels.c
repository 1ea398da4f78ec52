#include "profile/model/labels.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"

bool pv_labels_add(struct pv_labels *labels, struct pv_label label)
{
    if (labels->count == PV_MOST_LABELS)
        return false;
    labels->items[labels->count++] = label;
    return true;
}

static pv_string_id shortened(struct pv_profile *profile, pv_string_id id, size_t limit)
{
    const char *text = pv_profile_string(profile, id);
    if (strnlen(text, limit + 1) <= limit)
        return id;
    size_t length = limit - strlen("...");
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    PV_AUTO_FREE char *start = pv_sprintf("%.*s...", (int)length, text);
    return pv_profile_add_string(profile, start);
}

static struct pv_label canonical(struct pv_profile *profile, struct pv_label label)
{
    struct pv_label result = {.key = shortened(profile, label.key, PV_LONGEST_LABEL_KEY)};
    if (label.text) {
        result.text = shortened(profile, label.text, PV_LONGEST_LABEL_TEXT);
    } else {
        result.unit = shortened(profile, label.unit, PV_LONGEST_LABEL_KEY);
        result.number = label.number;
    }
    return result;
}

static int compare(const struct pv_label *a, const struct pv_label *b)
{
    return PV_COMPARE(a->key, b->key) ?: PV_COMPARE(a->text, b->text)
        ?: PV_COMPARE(a->number, b->number) ?: PV_COMPARE(a->unit, b->unit);
}

pv_label_set_id pv_labels_intern(struct pv_profile *profile, const struct pv_labels *labels)
{
    struct pv_label sorted[PV_MOST_LABELS];
    /* By insertion, as qsort() may allocate. */
    for (size_t count = 0; count < labels->count; count++) {
        struct pv_label label = canonical(profile, labels->items[count]);
        size_t place = count;
        for (; place && compare(&sorted[place - 1], &label) > 0; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = label;
    }
    size_t size = labels->count * sizeof(*sorted);
    pv_label_set_id id = 0;
    if (size == 0 || pv_intern_find(&profile->label_sets, sorted, size, &id))
        return id;
    if (pv_profile_is_full(profile)) {
        const char *text = pv_loss_causes[PV_LOSS_PROFILE_FULL].frame;
        sorted[0] =
            (struct pv_label){.key = pv_intern_add(&profile->strings, "labels", strlen("labels"))};
        sorted[0].text = pv_profile_add_string(profile, text);
        size = sizeof(*sorted);
    }
    return pv_profile_intern(profile, &profile->label_sets, sorted, size);
}

struct pv_labels pv_labels_get(const struct pv_profile *profile, pv_label_set_id id)
{
    const struct pv_interned *set = &profile->label_sets.entries.items[id];
    struct pv_labels labels;
    labels.count = set->size / sizeof(struct pv_label);
    memcpy(labels.items, set->bytes, set->size);
    return labels;
}

void pv_labels_spell(const struct pv_profile *profile, const struct pv_label *label,
                     struct pv_text *text)
{
    if (label->text)
        pv_text_add(text, pv_profile_string(profile, label->text));
    else
        pv_text_printf(text, "%" PRId64, label->number);
}

bool pv_labels_have_key(const struct pv_profile *profile, const char *key)
{
    pv_string_id id;
    if (!pv_intern_find(&profile->strings, key, strlen(key), &id))
        return false;
    for (pv_label_set_id set = 1; set < pv_intern_count(&profile->label_sets); set++) {
        struct pv_labels labels = pv_labels_get(profile, set);
        for (size_t i = 0; i < labels.count; i++)
            if (labels.items[i].key == id)
                return true;
    }
    return false;
}
