/* Pyroscope's push.v1.PusherService, called by the Connect protocol. */
#include "format/io/gzip.h"
#include "format/pprof/pprof.h"
#include "format/pprof/protobuf.h"
#include "format/spool.h"
#include "push/protocol.h"
#include "push/pyroscope_labels.h"
#include "push/pyroscope_types.h"

enum {
    REQUEST_SERIES = 1,
    SERIES_LABELS = 1,
    SERIES_SAMPLES = 2,
    LABEL_NAME = 1,
    LABEL_VALUE = 2,
    SAMPLE_PROFILE = 1,
};

static void put_label(struct pv_text *body, const char *name, const char *value)
{
    if (!*value)
        return;
    size_t label = pv_wire_begin(body, SERIES_LABELS);
    pv_wire_put_string(body, LABEL_NAME, name);
    pv_wire_put_string(body, LABEL_VALUE, value);
    pv_wire_end(body, label);
}

static void put_labels(struct pv_text *body, const struct pv_batch *batch)
{
    const char *name = pv_pyroscope_types_choose(batch->profile).name;
    put_label(body, "__name__", name);
    /* Else it takes allocations for running totals, and keeps nothing of the first profile. */
    if (strcmp(name, PV_PYROSCOPE_MEMORY) == 0)
        put_label(body, "__delta__", "false");
    for (int i = 0; i < PV_SERIES_LABEL_COUNT; i++)
        put_label(body,
                  i == PV_SERIES_HOST      ? "host"
                  : i == PV_SERIES_SERVICE ? "service_name"
                                           : pv_tag_names[i],
                  pv_profile_string(batch->profile, batch->labels->values[i]));
}

static void write_profile(FILE *out, const void *context)
{
    const struct pv_batch *batch = context;
    struct pv_pyroscope_type type = pv_pyroscope_types_choose(batch->profile);
    pv_pprof_encode_part(out, batch->profile,
                         &(struct pv_pprof_part){batch->totals, batch->count, pv_batch_time(batch),
                                                 type.period_type, type.period_unit, type.period});
}

static size_t encode(const struct pv_batch *batch, struct pv_text *body)
{
    size_t series = pv_wire_begin(body, REQUEST_SERIES);
    put_labels(body, batch);
    size_t sample = pv_wire_begin(body, SERIES_SAMPLES);
    size_t profile = pv_wire_begin(body, SAMPLE_PROFILE);
    struct pv_producer content = {write_profile, batch};
    pv_gzip_append(body, &content);
    pv_wire_end(body, profile);
    pv_wire_end(body, sample);
    pv_wire_end(body, series);
    return (size_t)pv_producer_size(&content);
}

static void adapt(struct pv_profile *profile, struct pv_text *left_out)
{
    pv_pyroscope_types_adapt(profile);
    pv_pyroscope_labels_adapt(profile, left_out);
}

static const struct pv_known_failure known_failures[] = {
    {400, "HTTP request to an HTTPS server", PV_OUTCOME_BLOCKED, "start the URL with https://"},
    {404, "", PV_OUTCOME_BLOCKED, "give the URL at which Pyroscope itself listens"},
    {0},
};

const struct pv_protocol pv_pyroscope_protocol = {
    .name = "pyroscope",
    .credentials_variable = PV_PYROSCOPE_CREDENTIALS,
    .path = "/push.v1.PusherService/Push",
    .content_type = "application/proto",
    .headers = (const char *const[]){"Connect-Protocol-Version: 1", NULL},
    /* Connect's aborted, resource_exhausted, internal, unavailable and deadline_exceeded, and what
     * a proxy makes of those. */
    .retried = (const long[]){408, 409, 429, 500, 502, 503, 504, 0},
    .known_failures = known_failures,
    .total_limit = 16000,
    /* A profile may have 4 MiB, but one above the burst of 2 MB is throttled for ever. */
    .size_limit = 1 << 20,
    .adapt = adapt,
    .encode = encode,
};
