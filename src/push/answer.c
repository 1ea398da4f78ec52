#include "push/answer.h"

#include <ctype.h>
#include <jansson.h>
#include <strings.h>

#include "format/pprof/protobuf.h"

enum {
    WORDS_LIMIT = 1000, /* Pyroscope gives a series' labels before the cause */
    TYPE_LIMIT = 100,
    STATUS_OK = 200,
    STATUS_TOO_LARGE = 413,
    RPC_STATUS_MESSAGE = 2,
};

/* These are about who asks, where and how, and would meet any profile. */
static const long setup_statuses[] = {401, 402, 403, 404, 405, 407, 415, 421, 426, 501, 511, 0};

static bool is_among(long status, const long *list)
{
    while (*list && *list != status)
        list++;
    return *list != 0;
}

static bool has_type(const struct pv_response *response, const char *type)
{
    size_t length = strcspn(response->content_type, "; \t");
    return length == strlen(type) && strncasecmp(response->content_type, type, length) == 0;
}

static void add_trimmed(struct pv_text *words, struct pv_cursor text)
{
    while (text.left && isspace(*text.next))
        pv_cursor_skip(&text, 1);
    while (text.left && isspace(text.next[text.left - 1]))
        text.left--;
    if (text.left)
        pv_text_add_bytes(words, text.next, text.left);
}

static void add_title(struct pv_text *words, struct pv_cursor page)
{
    struct pv_cursor title;
    if (pv_cursor_past(&page, "<title") && pv_cursor_past(&page, ">") &&
        pv_cursor_until(&page, '<', &title))
        add_trimmed(words, title);
}

/* Connect gives an error in JSON, whatever the request was in. */
static void add_json(struct pv_text *words, struct pv_cursor body)
{
    json_t *error = json_loadb((const char *)body.next, body.left, 0, NULL);
    const char *message = json_string_value(json_object_get(error, "message"));
    add_trimmed(words, message ? pv_cursor_over(message, strlen(message)) : body);
    json_decref(error);
}

/* OTLP asks for a google.rpc.Status, which the Collector gives. Pyroscope gives plain text. False
 * if it is in no form that a receiver uses. */
static bool read_words(const struct pv_protocol *protocol, const struct pv_response *response,
                       struct pv_text *words)
{
    if (has_type(response, protocol->content_type)) {
        add_trimmed(words, pv_wire_find(response->body, RPC_STATUS_MESSAGE).bytes);
    } else if (has_type(response, "application/json")) {
        add_json(words, response->body);
    } else if (has_type(response, "text/plain") || has_type(response, "")) {
        add_trimmed(words, response->body);
    } else {
        add_title(words, response->body);
        return false;
    }
    return true;
}

/* An empty message has no bytes, and some servers then name no type. */
static bool is_own_success(const struct pv_protocol *protocol, const struct pv_response *response)
{
    uint64_t unused;
    if (has_type(response, ""))
        return response->status == STATUS_OK && response->body.left == 0;
    return response->status / 100 == 2 && has_type(response, protocol->content_type) &&
           pv_wire_numbers(response->body, &unused, 1);
}

static enum pv_outcome read_failure(const struct pv_protocol *protocol,
                                    const struct pv_response *response, struct pv_text *said,
                                    const char **advice)
{
    const long status = response->status;
    bool is_own = read_words(protocol, response, said) && status / 100 >= 4;
    for (const struct pv_known_failure *known = protocol->known_failures; known->status; known++) {
        if (known->status == status && strstr(pv_text_string(said), known->words)) {
            *advice = known->advice;
            return known->outcome;
        }
    }
    if (is_among(status, protocol->retried))
        return PV_OUTCOME_RETRY;
    if (status == STATUS_TOO_LARGE)
        return PV_OUTCOME_TOO_LARGE;
    if (!is_own)
        *advice = "that is no receiver's answer: check the URL, the credentials and any proxy";
    return !is_own || is_among(status, setup_statuses) ? PV_OUTCOME_BLOCKED : PV_OUTCOME_REFUSED;
}

enum pv_outcome pv_answer_read(const struct pv_protocol *protocol,
                               const struct pv_response *response, struct pv_text *words)
{
    PV_AUTO(pv_text) said = {0};
    const char *advice = NULL;
    enum pv_outcome outcome = PV_OUTCOME_ACCEPTED;
    if (!is_own_success(protocol, response))
        outcome = read_failure(protocol, response, &said, &advice);
    else if (protocol->read_success && !protocol->read_success(response->body, &said))
        outcome = PV_OUTCOME_REFUSED;
    if (outcome == PV_OUTCOME_ACCEPTED && !pv_text_length(&said))
        return outcome;
    pv_text_printf(words, "status %ld", response->status);
    if (outcome == PV_OUTCOME_BLOCKED && response->status / 100 == 2 && *response->content_type)
        pv_text_printf(words, " with %.*s", TYPE_LIMIT, response->content_type);
    if (pv_text_length(&said))
        pv_text_printf(words, ": %.*s", WORDS_LIMIT, pv_text_string(&said));
    if (advice)
        pv_text_printf(words, " (%s)", advice);
    return outcome;
}
