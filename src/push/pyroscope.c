/* Pyroscope's push.v1.PusherService, called by the Connect protocol. */
#include <jansson.h>

#include "format/io/gzip.h"
#include "format/pprof/pprof.h"
#include "format/pprof/protobuf.h"
#include "format/spool.h"
#include "push/protocol.h"
#include "push/pyroscope_labels.h"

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
    put_label(body, "__name__", batch->profile->run.mode == PV_MODE_CPU ? "process_cpu" : "wall");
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
    pv_pprof_encode_part(out, batch->profile, batch->totals, batch->count, pv_batch_time(batch));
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

/* Connect gives an error in JSON, whatever the request was in. */
static bool read_answer(struct pv_cursor body, bool is_success, struct pv_text *words)
{
    if (is_success)
        return true;
    json_t *error = json_loadb((const char *)body.next, body.left, 0, NULL);
    const char *message = json_string_value(json_object_get(error, "message"));
    if (message)
        pv_text_add(words, message);
    json_decref(error);
    return false;
}

const struct pv_protocol pv_pyroscope_protocol = {
    .name = "pyroscope",
    .credentials_variable = PV_PYROSCOPE_CREDENTIALS,
    .path = "/push.v1.PusherService/Push",
    .headers = (const char *const[]){"Content-Type: application/proto",
                                     "Connect-Protocol-Version: 1", NULL},
    /* Connect's aborted, resource_exhausted, internal, unavailable and deadline_exceeded, and what
     * a proxy makes of those. */
    .retried = (const long[]){408, 409, 429, 500, 502, 503, 504, 0},
    .total_limit = 16000,
    /* A profile may have 4 MiB, but one above the burst of 2 MB is throttled for ever. */
    .size_limit = 1 << 20,
    .adapt = pv_pyroscope_labels_adapt,
    .encode = encode,
    .read_answer = read_answer,
};
