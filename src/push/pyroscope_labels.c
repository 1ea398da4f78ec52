#include "push/pyroscope_labels.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"
#include "profile/model/labels.h"

enum {
    MOST_KEYS = 20,     /* Pyroscope takes 30 labels, and a series has up to 9 of its own */
    MOST_VALUES = 200,  /* of one key in one file: the routes of a large service */
    LONGEST_TEXT = 512, /* as for the labels of a series */
    MOST_NAMED = 8,     /* of the keys that are left out */
};

struct adapter {
    struct pv_profile *profile;
    struct pv_intern seen;      /* labels */
    struct pv_map value_counts; /* by key */
    struct pv_map names;        /* by key: its name, or 0 if it is left out */
    struct pv_map sets;         /* by set of labels: 1 + its replacement */
    size_t kept_keys, lost_keys;
    bool has_links;
    struct pv_text *left_out;
};

static void adapter_release(struct adapter *adapter)
{
    pv_intern_release(&adapter->seen);
    pv_map_release(&adapter->value_counts);
    pv_map_release(&adapter->names);
    pv_map_release(&adapter->sets);
}

static void count_values(struct adapter *adapter)
{
    for (pv_label_set_id id = 1; id < pv_intern_count(&adapter->profile->label_sets); id++) {
        struct pv_labels labels = pv_labels_get(adapter->profile, id);
        for (const struct pv_label *label = labels.items; label < labels.items + labels.count;
             label++) {
            uint64_t *count = pv_map_slot(&adapter->value_counts, label->key);
            uint32_t next = pv_intern_count(&adapter->seen);
            *count += *count <= MOST_VALUES &&
                      pv_intern_add(&adapter->seen, label, sizeof(*label)) == next;
        }
    }
}

/* The series' own labels, and names that start with "__", must not be overridden. */
static bool needs_prefix(const char *name)
{
    bool is_taken = strcmp(name, "host") == 0 || strcmp(name, "service_name") == 0;
    for (int tag = 0; tag < PV_TAG_COUNT; tag++)
        is_taken |= strcmp(name, pv_tag_names[tag]) == 0;
    return is_taken || !isalpha((unsigned char)*name);
}

static void leave_out(struct adapter *adapter, const char *what)
{
    if (adapter->lost_keys++ <= MOST_NAMED)
        pv_text_printf(adapter->left_out, "%s%s", adapter->lost_keys > 1 ? ", " : "",
                       adapter->lost_keys > MOST_NAMED ? "and more" : what);
}

static pv_string_id choose_name(struct adapter *adapter, pv_string_id key)
{
    PV_AUTO_FREE char *name = pv_strdup(pv_profile_string(adapter->profile, key));
    for (char *byte = name; *byte; byte++)
        *byte = isalnum((unsigned char)*byte) ? *byte : '_';
    bool is_id = fnmatch("*trace_id", name, 0) == 0 || fnmatch("*span_id", name, 0) == 0;
    /* A heap profile's size of block. */
    bool is_size = strcmp(name, "bytes") == 0;
    if (is_id || is_size || *pv_map_slot(&adapter->value_counts, key) > MOST_VALUES ||
        adapter->kept_keys == MOST_KEYS) {
        PV_AUTO_FREE char *what =
            pv_sprintf("the label '%s'", pv_profile_string(adapter->profile, key));
        leave_out(adapter, what);
        return 0;
    }
    adapter->kept_keys++;
    PV_AUTO_FREE char *whole = pv_sprintf("%s%.100s", needs_prefix(name) ? "label_" : "", name);
    return pv_profile_add_string(adapter->profile, whole);
}

static pv_string_id name_of(struct adapter *adapter, pv_string_id key)
{
    if (!pv_map_find(&adapter->names, key))
        *pv_map_slot(&adapter->names, key) = choose_name(adapter, key);
    return (pv_string_id)*pv_map_slot(&adapter->names, key);
}

/* Labels that get one name become one, with a list for its text. */
static void add_label(struct pv_profile *profile, struct pv_labels *labels, pv_string_id name,
                      const struct pv_label *label)
{
    size_t place = 0;
    while (place < labels->count && labels->items[place].key != name)
        place++;
    PV_AUTO(pv_text) text = {0};
    if (place < labels->count)
        pv_text_printf(&text, "%s,", pv_profile_string(profile, labels->items[place].text));
    else
        labels->count++;
    pv_labels_spell(profile, label, &text);
    pv_text_cut(&text, LONGEST_TEXT);
    labels->items[place] = (struct pv_label){
        .key = name, .text = pv_profile_add_string(profile, pv_text_string(&text))};
}

static pv_label_set_id adapt_set(struct adapter *adapter, pv_label_set_id id)
{
    struct pv_labels labels = pv_labels_get(adapter->profile, id), adapted = {0};
    for (size_t i = 0; i < labels.count; i++) {
        pv_string_id name = name_of(adapter, labels.items[i].key);
        if (name)
            add_label(adapter->profile, &adapted, name, &labels.items[i]);
    }
    return pv_labels_intern(adapter->profile, &adapted);
}

static bool adapt_total(void *context, struct pv_total *total)
{
    struct adapter *adapter = context;
    uint64_t *known = pv_map_slot(&adapter->sets, total->labels);
    *known = *known ?: 1 + (uint64_t)adapt_set(adapter, total->labels);
    total->labels = (pv_label_set_id)*known - 1;
    adapter->has_links |= total->link != 0;
    total->link = 0;
    return true;
}

void pv_pyroscope_labels_adapt(struct pv_profile *profile, struct pv_text *left_out)
{
    PV_AUTO(adapter) adapter = {.profile = profile, .left_out = left_out};
    count_values(&adapter);
    pv_profile_rewrite_totals(profile, adapt_total, &adapter);
    if (adapter.has_links)
        leave_out(&adapter, "linked stacks");
}
