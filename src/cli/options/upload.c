/* The agent's options for uploading, and for being watched. */
#include "cli/options/operands.h"
#include "cli/options/options.h"

enum {
    SPOOL_MEGABYTES_LIMIT = 1 << 20
};

static struct pv_error *parse_user(struct pv_settings *settings, const char *value)
{
    uint64_t user;
    PV_TRY(pv_operand_count(value, UINT32_MAX - 1, &user));
    settings->agent.upload.user = (uid_t)user;
    return NULL;
}

static struct pv_error *parse_spool_size(struct pv_settings *settings, const char *value)
{
    uint64_t megabytes;
    PV_TRY(pv_operand_count(value, SPOOL_MEGABYTES_LIMIT, &megabytes));
    settings->agent.upload.spool_size = megabytes << 20;
    return NULL;
}

#define PYROSCOPE agent.upload.receivers[PV_RECEIVER_PYROSCOPE]
#define OTLP agent.upload.receivers[PV_RECEIVER_OTLP]

// clang-format off
const struct pv_option pv_upload_options[] = {
    {"pyroscope", 0, PV_FOR_AGENT, "URL", "upload to Pyroscope", PV_TEXT(PYROSCOPE.url)},
    {"pyroscope-credentials", 0, PV_FOR_AGENT, "FILE", "default: $PITVIPER_PYROSCOPE_CREDENTIALS",
     PV_TEXT(PYROSCOPE.credentials)},
    {"otlp", 0, PV_FOR_AGENT, "URL", "upload to an OTLP/HTTP receiver (experimental)", PV_TEXT(OTLP.url)},
    {"otlp-credentials", 0, PV_FOR_AGENT, "FILE", "default: $PITVIPER_OTLP_CREDENTIALS", PV_TEXT(OTLP.credentials)},
    {"tenant", 0, PV_FOR_AGENT, "ID", "sent as X-Scope-OrgID", PV_TEXT(agent.upload.tenant)},
    {"ca-file", 0, PV_FOR_AGENT, "FILE", "the certificates to trust (default: the system's)",
     PV_TEXT(agent.upload.ca_file)},
    {"spool", 0, PV_FOR_AGENT, "DIR", "where profiles wait to be sent (default: " PV_DEFAULT_SPOOL ")",
     PV_TEXT(agent.upload.spool)},
    {"spool-size", 0, PV_FOR_AGENT, "MB", "for each receiver (default: 256)", .parse = parse_spool_size},
    {"push-user", 0, PV_FOR_AGENT, "UID", "root's user for uploads and --listen (default: 65534)", .parse = parse_user},
    {"listen", 0, PV_FOR_AGENT, "ADDRESS", "serve /healthz and /metrics on PORT (loopback) or IP:PORT",
     PV_TEXT(agent.listen)},
    {0},
};
// clang-format on
