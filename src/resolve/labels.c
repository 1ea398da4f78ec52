#include "resolve/labels.h"

#include <string.h>

#include "base/hash.h"
#include "profile/model/labels.h"

enum {
    /* For each key: a large suite's tests, or the traces of some minutes. */
    VALUE_LIMIT = 50000,
    /* Clients choose these, so they are counted apart and cannot crowd out the routes. */
    PATH_LIMIT = 1000,
    /* A request is forgotten once at least so many others have been sampled since it last was. */
    REMEMBERED_REQUESTS = 1 << 17,
};

static pv_string_id enter_value(struct pv_label_resolver *resolver, struct pv_profile *profile,
                                pv_string_id key, const char *value, bool is_path)
{
    uint64_t hash = pv_hash_bytes(value, strlen(value), pv_hash_secret() + key);
    const uint64_t *known = pv_map_find(&resolver->values, hash);
    if (known)
        return (pv_string_id)*known;
    uint64_t *count = pv_map_slot(&resolver->counts, pv_map_pair(is_path, key));
    if (*count >= (is_path ? PATH_LIMIT : VALUE_LIMIT))
        return pv_profile_add_string(profile, "[other]");
    ++*count;
    pv_string_id id = pv_profile_add_string(profile, value);
    *pv_map_slot(&resolver->values, hash) = id;
    return id;
}

static uint64_t key_of(const struct pv_label_resolver *resolver,
                       const struct pv_found_labels *found, uint64_t process,
                       struct pv_last_request *last)
{
    uint64_t key = pv_hash_pair(process, found->fingerprint);
    if (!found->may_recur || !last)
        return key;
    if (last->fingerprint != found->fingerprint)
        *last =
            (struct pv_last_request){found->fingerprint, pv_hash_pair(key, resolver->last_serial)};
    return last->key;
}

/* Its serial number in the high half, and its route or 0 in the low. */
static uint64_t *find_request(struct pv_label_resolver *resolver, uint64_t key)
{
    if (resolver->requests.count >= REMEMBERED_REQUESTS) {
        PV_SWAP(resolver->requests, resolver->older_requests);
        pv_map_clear(&resolver->requests);
    }
    uint64_t *entry = pv_map_slot(&resolver->requests, key);
    const uint64_t *older = *entry ? entry : pv_map_find(&resolver->older_requests, key);
    if (older)
        *entry = *older;
    else if (resolver->last_serial < UINT32_MAX)
        *entry = pv_map_pair(++resolver->last_serial, 0);
    return entry;
}

/* A request keeps its route after the router's frames have returned. */
static pv_string_id enter_request(struct pv_label_resolver *resolver, struct pv_profile *profile,
                                  pv_string_id key, const char *value, bool is_path,
                                  uint64_t *request)
{
    if (is_path && (pv_string_id)*request)
        return (pv_string_id)*request;
    pv_string_id id = enter_value(resolver, profile, key, value, is_path);
    if (!is_path)
        *request = pv_map_pair((uint32_t)(*request >> 32), id);
    return id;
}

struct pv_resolved_labels pv_label_resolver_take(struct pv_label_resolver *resolver,
                                                 struct pv_profile *profile,
                                                 const struct pv_found_labels *found,
                                                 const struct pv_text *text, uint64_t process,
                                                 struct pv_last_request *last)
{
    if (!found->count)
        return (struct pv_resolved_labels){.are_unconfirmed = found->are_unconfirmed};
    uint64_t unknown = 0;
    uint64_t *request = found->fingerprint
                            ? find_request(resolver, key_of(resolver, found, process, last))
                            : &unknown;
    struct pv_labels labels;
    labels.count = 0;
    const char *next = pv_text_string(text) + found->start;
    for (uint32_t i = 0; i < found->count; i++) {
        const char *value = next + strlen(next) + 1;
        struct pv_label label = {.key = pv_profile_add_string(profile, next)};
        label.text =
            strcmp(next, PV_REQUEST_KEY) == 0
                ? enter_request(resolver, profile, label.key, value, found->is_path, request)
                : enter_value(resolver, profile, label.key, value, false);
        pv_labels_add(&labels, label);
        next = value + strlen(value) + 1;
    }
    return (struct pv_resolved_labels){pv_labels_intern(profile, &labels),
                                       .request = (uint32_t)(*request >> 32)};
}

void pv_label_resolver_release(struct pv_label_resolver *resolver)
{
    pv_map_release(&resolver->values);
    pv_map_release(&resolver->counts);
    pv_map_release(&resolver->requests);
    pv_map_release(&resolver->older_requests);
}
