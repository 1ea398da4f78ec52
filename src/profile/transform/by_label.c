#include "profile/transform/by_label.h"

#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "profile/model/labels.h"

enum {
    MOST_KEYS_NAMED = 10
};

struct pv_label_key {
    char *name;
    struct pv_patterns patterns;
};

static char *key_of(const char *choice)
{
    return pv_strndup(choice, strcspn(choice, "="));
}

static void add_choice(struct pv_by_label *by_label, const char *choice)
{
    PV_AUTO_FREE char *name = key_of(choice);
    const char *pattern = choice + strlen(name) + 1;
    size_t place = 0;
    while (place < by_label->keys.count && strcmp(by_label->keys.items[place].name, name) != 0)
        place++;
    if (place == by_label->keys.count)
        PV_PUSH(&by_label->keys, (struct pv_label_key){.name = PV_TAKE(name)});
    pv_patterns_add_leniently(&by_label->keys.items[place].patterns, pattern);
}

void pv_by_label_init(struct pv_by_label *by_label, struct pv_profile *profile,
                      const struct pv_label_options *options)
{
    *by_label = (struct pv_by_label){profile, .options = options};
    PV_RESERVE(&by_label->keys, options->choices.count);
    for (size_t i = 0; i < options->choices.count; i++)
        add_choice(by_label, options->choices.items[i]);
}

void pv_by_label_release(struct pv_by_label *by_label)
{
    PV_EACH (key, &by_label->keys) {
        free(key->name);
        pv_patterns_release(&key->patterns);
    }
    PV_ARRAY_RELEASE(&by_label->keys);
    PV_ARRAY_RELEASE(&by_label->matches);
    pv_map_release(&by_label->roots);
    pv_map_release(&by_label->stacks);
    PV_ARRAY_RELEASE(&by_label->pending);
}

static void list_keys(const struct pv_profile *profile, struct pv_text *text)
{
    PV_AUTO(pv_map) seen = {0};
    for (pv_label_set_id set = 1; set < pv_intern_count(&profile->label_sets); set++) {
        struct pv_labels labels = pv_labels_get(profile, set);
        for (size_t i = 0; i < labels.count && seen.count < MOST_KEYS_NAMED; i++)
            if ((*pv_map_slot(&seen, labels.items[i].key))++ == 0)
                pv_text_printf(text, "%s%s", seen.count > 1 ? ", " : "",
                               pv_profile_string(profile, labels.items[i].key));
    }
}

static void note_if_missing(const struct pv_profile *profile, const char *key)
{
    if (pv_labels_have_key(profile, key))
        return;
    PV_AUTO(pv_text) keys = {0};
    list_keys(profile, &keys);
    if (pv_text_length(&keys))
        pv_log_note("no sample has the label '%s'; there are: %s", key, pv_text_string(&keys));
    else
        pv_log_note(
            "no sample has the label '%s', or any other; record with --requests or --label-var",
            key);
}

void pv_by_label_note_missing(const struct pv_profile *profile,
                              const struct pv_label_options *options)
{
    for (size_t i = 0; i < options->choices.count; i++) {
        PV_AUTO_FREE char *key = key_of(options->choices.items[i]);
        note_if_missing(profile, key);
    }
    for (size_t i = 0; i < options->roots.count; i++)
        note_if_missing(profile, options->roots.items[i]);
}

/* A pattern of digits stands for all of a value, as it does for an id. */
static bool matches_label(const struct pv_profile *profile, const struct pv_label *label,
                          const struct pv_patterns *patterns)
{
    PV_AUTO(pv_text) value = {0};
    pv_labels_spell(profile, label, &value);
    PV_EACH (pattern, patterns)
        if (pattern->is_number && strcmp(pattern->text, pv_text_string(&value)) == 0)
            return true;
    return pv_patterns_match_either(patterns, 0, pv_text_string(&value));
}

static bool matches_set(const struct pv_by_label *by_label, pv_label_set_id set)
{
    const struct pv_profile *profile = by_label->profile;
    struct pv_labels labels = pv_labels_get(profile, set);
    PV_EACH (key, &by_label->keys) {
        bool matches = false;
        for (size_t i = 0; i < labels.count && !matches; i++)
            matches = strcmp(pv_profile_string(profile, labels.items[i].key), key->name) == 0 &&
                      matches_label(profile, &labels.items[i], &key->patterns);
        if (!matches)
            return false;
    }
    return true;
}

bool pv_by_label_matches(struct pv_by_label *by_label, pv_label_set_id labels)
{
    if (!by_label->keys.count)
        return true;
    for (pv_label_set_id set = (pv_label_set_id)by_label->matches.count; set <= labels; set++)
        PV_PUSH(&by_label->matches, matches_set(by_label, set));
    return by_label->matches.items[labels];
}

pv_frame_id pv_by_label_marker(struct pv_profile *profile, const char *key, pv_label_set_id labels)
{
    struct pv_labels set = pv_labels_get(profile, labels);
    PV_AUTO(pv_text) values = {0};
    for (size_t i = 0; i < set.count; i++) {
        if (strcmp(pv_profile_string(profile, set.items[i].key), key) != 0)
            continue;
        pv_text_add(&values, pv_text_length(&values) ? ", " : "");
        pv_labels_spell(profile, &set.items[i], &values);
    }
    PV_AUTO_FREE char *name = pv_text_length(&values)
                                  ? pv_sprintf("[%s: %s]", key, pv_text_string(&values))
                                  : pv_sprintf("[no %s]", key);
    return pv_profile_add_marker(profile, name);
}

static pv_stack_id root_of(struct pv_by_label *by_label, pv_label_set_id labels)
{
    const struct pv_pattern_texts *keys = &by_label->options->roots;
    uint64_t *root = pv_map_slot(&by_label->roots, labels);
    for (size_t i = *root ? keys->count : 0; i < keys->count; i++)
        *root = pv_profile_add_stack(by_label->profile, (pv_stack_id)*root,
                                     pv_by_label_marker(by_label->profile, keys->items[i], labels));
    return (pv_stack_id)*root;
}

pv_stack_id pv_by_label_root(struct pv_by_label *by_label, pv_label_set_id labels,
                             pv_stack_id stack)
{
    struct pv_profile *profile = by_label->profile;
    if (!by_label->options->roots.count)
        return stack;
    pv_stack_id root = root_of(by_label, labels);
    const uint64_t *known = NULL;
    for (; stack && !(known = pv_map_find(&by_label->stacks, pv_map_pair(root, stack)));
         stack = profile->stacks.items[stack].caller)
        PV_PUSH(&by_label->pending, stack);
    pv_stack_id rooted = known ? (pv_stack_id)*known : root;
    while (by_label->pending.count && !pv_profile_is_full(profile)) {
        stack = by_label->pending.items[--by_label->pending.count];
        rooted = pv_profile_add_stack(profile, rooted, profile->stacks.items[stack].frame);
        *pv_map_slot(&by_label->stacks, pv_map_pair(root, stack)) = rooted;
    }
    by_label->pending.count = 0;
    return rooted;
}
