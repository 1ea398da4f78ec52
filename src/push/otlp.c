/* OTLP profiles over HTTP, as of opentelemetry-proto 1.11. */
#include "base/clock.h"
#include "base/hash.h"
#include "format/io/gzip.h"
#include "format/pprof/protobuf.h"
#include "format/spool.h"
#include "profile/model/values.h"
#include "push/otlp_dictionary.h"
#include "push/protocol.h"

enum {
    REQUEST_RESOURCES = 1,
    REQUEST_DICTIONARY = 2,
    RESOURCE_DESCRIPTION = 1,
    RESOURCE_SCOPES = 2,
    DESCRIPTION_ATTRIBUTES = 1,
    ATTRIBUTE_KEY = 1,
    ATTRIBUTE_VALUE = 2,
    SCOPE_DESCRIPTION = 1,
    SCOPE_PROFILES = 2,
    SCOPE_NAME = 1,
    SCOPE_VERSION = 2,
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLES = 2,
    PROFILE_TIME = 3,
    PROFILE_DURATION = 4,
    PROFILE_PERIOD_TYPE = 5,
    PROFILE_PERIOD = 6,
    PROFILE_ID = 7,
    TYPE_NAME = 1,
    TYPE_UNIT = 2,
    SAMPLE_STACK = 1,
    SAMPLE_ATTRIBUTES = 2,
    SAMPLE_LINK = 3,
    SAMPLE_VALUES = 4,
    ANSWER_PARTIAL_SUCCESS = 1,
    PARTIAL_REJECTED = 1,
    PARTIAL_MESSAGE = 2,
};

/* By the semantic conventions, where they have a name. */
static const char *const attribute_keys[PV_SERIES_LABEL_COUNT] = {
    [PV_TAG_NAME] = "process.executable.name",
    [PV_TAG_APPLICATION] = "pitviper.application",
    [PV_TAG_CONTAINER_ID] = "container.id",
    [PV_TAG_CONTAINER_NAME] = "container.name",
    [PV_TAG_POD] = "k8s.pod.name",
    [PV_TAG_POD_NAMESPACE] = "k8s.namespace.name",
    [PV_SERIES_HOST] = "host.name",
    [PV_SERIES_SERVICE] = "service.name",
};

static void put_resource(struct pv_text *out, const struct pv_batch *batch)
{
    size_t description = pv_wire_begin(out, RESOURCE_DESCRIPTION);
    for (int i = 0; i < PV_SERIES_LABEL_COUNT; i++) {
        if (!batch->labels->values[i])
            continue;
        size_t attribute = pv_wire_begin(out, DESCRIPTION_ATTRIBUTES);
        pv_wire_put_string(out, ATTRIBUTE_KEY, attribute_keys[i]);
        pv_otlp_put_value(out, ATTRIBUTE_VALUE,
                          pv_profile_string(batch->profile, batch->labels->values[i]));
        pv_wire_end(out, attribute);
    }
    pv_wire_end(out, description);
}

static void put_type(struct pv_text *out, struct pv_otlp_dictionary *dictionary, uint32_t field,
                     const char *name, const char *unit)
{
    size_t type = pv_wire_begin(out, field);
    pv_wire_put_number(out, TYPE_NAME, pv_otlp_dictionary_string(dictionary, name));
    pv_wire_put_number(out, TYPE_UNIT, pv_otlp_dictionary_string(dictionary, unit));
    pv_wire_end(out, type);
}

/* It follows from all that comes before it, so a receiver can tell a request that is sent twice. */
static void put_id(struct pv_text *out)
{
    const uint64_t id[] = {pv_hash_bytes(pv_text_string(out), pv_text_length(out), 1),
                           pv_hash_bytes(pv_text_string(out), pv_text_length(out), 2)};
    pv_wire_put_bytes(out, PROFILE_ID, id, sizeof(id));
}

/* Before opentelemetry-proto 1.10, a sample's fields had other numbers, and this one was its link.
 * As a list, it makes such a Collector refuse the request, which it would otherwise misread. */
static void put_amount(struct pv_text *out, uint64_t amount)
{
    size_t list = pv_wire_begin(out, SAMPLE_VALUES);
    pv_wire_put_varint(out, amount);
    pv_wire_end(out, list);
}

/* A Pyroscope of that age takes attributes for values, and objects only to a sample without any. */
static void put_bare_sample(struct pv_text *out)
{
    size_t sample = pv_wire_begin(out, PROFILE_SAMPLES);
    put_amount(out, 0);
    pv_wire_end(out, sample);
}

/* Without a rate, the amounts are all that is known: each unit stands for itself. */
static void put_period(struct pv_text *out, struct pv_otlp_dictionary *dictionary,
                       struct pv_value_type type)
{
    const struct pv_run *run = &dictionary->profile->run;
    if (run->rate)
        type = (struct pv_value_type){pv_mode_names[run->mode], "nanoseconds"};
    put_type(out, dictionary, PROFILE_PERIOD_TYPE, type.name, type.unit);
    pv_wire_put_number(out, PROFILE_PERIOD, (uint64_t)pv_run_period(run) ?: 1);
}

static void put_sample(struct pv_text *out, struct pv_otlp_dictionary *dictionary,
                       const struct pv_total *total, uint64_t amount)
{
    size_t sample = pv_wire_begin(out, PROFILE_SAMPLES);
    pv_wire_put_number(out, SAMPLE_STACK, pv_otlp_dictionary_stack(dictionary, total->stack));
    if (total->labels || total->link) {
        size_t list = pv_wire_begin(out, SAMPLE_ATTRIBUTES);
        pv_otlp_dictionary_put_attributes(dictionary, total, out);
        pv_wire_end(out, list);
    }
    pv_wire_put_number(out, SAMPLE_LINK, pv_otlp_dictionary_link(dictionary, total->labels));
    put_amount(out, amount);
    pv_wire_end(out, sample);
}

/* A Profile has one type of value. One that would have no sample is left out. */
static void put_profile(struct pv_text *out, struct pv_otlp_dictionary *dictionary,
                        const struct pv_batch *batch, pv_value_id id)
{
    const struct pv_run *run = &batch->profile->run;
    const struct pv_total *totals = batch->profile->totals.items;
    size_t first = 0;
    while (first < batch->count &&
           !pv_values_of_total(batch->profile, &totals[batch->totals[first]], id))
        first++;
    if (first == batch->count)
        return;
    struct pv_value_type type = pv_values_type(batch->profile, id);
    size_t profile = pv_wire_begin(out, SCOPE_PROFILES);
    put_type(out, dictionary, PROFILE_SAMPLE_TYPE, type.name, type.unit);
    put_period(out, dictionary, type);
    pv_wire_put_fixed64(out, PROFILE_TIME, (uint64_t)pv_batch_time(batch));
    pv_wire_put_number(out, PROFILE_DURATION, (uint64_t)run->duration);
    if (totals[batch->totals[first]].labels || totals[batch->totals[first]].link)
        put_bare_sample(out);
    for (size_t i = first; i < batch->count; i++) {
        uint64_t amount = pv_values_of_total(batch->profile, &totals[batch->totals[i]], id);
        if (amount)
            put_sample(out, dictionary, &totals[batch->totals[i]], amount);
    }
    put_id(out);
    pv_wire_end(out, profile);
}

static void write_text(FILE *out, const void *text)
{
    fwrite(pv_text_string(text), 1, pv_text_length(text), out);
}

static size_t encode(const struct pv_batch *batch, struct pv_text *body)
{
    PV_AUTO(pv_otlp_dictionary) dictionary;
    pv_otlp_dictionary_init(&dictionary, batch->profile);
    PV_AUTO(pv_text) out = {0};
    size_t resource = pv_wire_begin(&out, REQUEST_RESOURCES);
    put_resource(&out, batch);
    size_t scope = pv_wire_begin(&out, RESOURCE_SCOPES);
    size_t description = pv_wire_begin(&out, SCOPE_DESCRIPTION);
    pv_wire_put_string(&out, SCOPE_NAME, "pitviper");
    pv_wire_put_string(&out, SCOPE_VERSION, PV_VERSION);
    pv_wire_end(&out, description);
    /* The period tells the time. */
    for (pv_value_id id = 0; id < pv_values_end(batch->profile); id++)
        if (id != PV_VALUE_TIME)
            put_profile(&out, &dictionary, batch, id);
    pv_wire_end(&out, scope);
    pv_wire_end(&out, resource);
    pv_wire_put_bytes(&out, REQUEST_DICTIONARY, pv_text_string(&dictionary.fields),
                      pv_text_length(&dictionary.fields));
    pv_gzip_append(body, &(struct pv_producer){write_text, &out});
    return pv_text_length(&out);
}

static bool read_success(struct pv_cursor body, struct pv_text *words)
{
    struct pv_cursor partial = pv_wire_find(body, ANSWER_PARTIAL_SUCCESS).bytes;
    struct pv_cursor message = pv_wire_find(partial, PARTIAL_MESSAGE).bytes;
    if (message.left)
        pv_text_add_bytes(words, message.next, message.left);
    return pv_wire_find(partial, PARTIAL_REJECTED).value == 0;
}

#define TOO_OLD "it reads an older OTLP: profiles need Collector 0.148 or Pyroscope 1.20, or later"

static const struct pv_known_failure known_failures[] = {
    {400, "wrong wireType", PV_OUTCOME_BLOCKED, TOO_OLD},
    {500, "sample value is required", PV_OUTCOME_BLOCKED, TOO_OLD},
    {400, "HTTP request to an HTTPS server", PV_OUTCOME_BLOCKED, "start the URL with https://"},
    {404, "", PV_OUTCOME_BLOCKED,
     "check the URL; a Collector must be 0.148 or later, have a pipeline for profiles, and be "
     "started with --feature-gates=service.profilesSupport"},
    /* Pyroscope says 429 for its limits only from 2.2. */
    {500, "resource_exhausted", PV_OUTCOME_RETRY, NULL},
    {0},
};

const struct pv_protocol pv_otlp_protocol = {
    .name = "otlp",
    .credentials_variable = PV_OTLP_CREDENTIALS,
    .path = "/v1development/profiles",
    .content_type = "application/x-protobuf",
    .headers = (const char *const[]){"Content-Encoding: gzip", NULL},
    .retried = (const long[]){429, 502, 503, 504, 0},
    .known_failures = known_failures,
    /* OTLP allows 64 MiB, but Pyroscope is among its receivers. */
    .total_limit = 16000,
    .size_limit = 1 << 20,
    .encode = encode,
    .read_success = read_success,
};
