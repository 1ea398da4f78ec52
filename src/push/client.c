#include "push/client.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "push/answer.h"
#include "push/credentials.h"

enum {
    CONNECT_SECONDS = 10,
    REQUEST_SECONDS = 60,
    DELAY_SECONDS_LIMIT = 3600, /* by when Pyroscope would refuse the profile for its age */
    ANSWER_LIMIT = 4 << 20,     /* OTLP's */
};

struct pv_client {
    struct pv_client_options options;
    CURL *curl;
    struct curl_slist *headers;
    struct pv_text answer, words;
    char failure[CURL_ERROR_SIZE];
};

static size_t take_answer(char *bytes, size_t size, size_t count, void *context)
{
    struct pv_text *answer = context;
    if (pv_text_length(answer) + size * count > ANSWER_LIMIT)
        return 0;
    pv_text_add_bytes(answer, bytes, size * count);
    return size * count;
}

static int note_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                         curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    const struct pv_client_options *options = context;
    return options->should_give_up(options->context);
}

static bool has_part(CURLU *url, CURLUPart part)
{
    char *text = NULL;
    bool has = curl_url_get(url, part, &text, 0) == CURLUE_OK;
    curl_free(text);
    return has;
}

static void add_path(CURLU *url, const char *wanted)
{
    char *path = NULL;
    if (curl_url_get(url, CURLUPART_PATH, &path, 0) != CURLUE_OK)
        pv_out_of_memory();
    size_t length = strlen(path);
    while (length && path[length - 1] == '/')
        length--;
    bool has_it = length >= strlen(wanted) &&
                  strncmp(path + length - strlen(wanted), wanted, strlen(wanted)) == 0;
    PV_AUTO_FREE char *whole = pv_sprintf("%.*s%s", (int)length, path, has_it ? "" : wanted);
    curl_url_set(url, CURLUPART_PATH, whole, 0);
    curl_free(path);
}

static void free_url(CURLU **url)
{
    curl_url_cleanup(*url);
}

static struct pv_error *set_url(struct pv_client *client)
{
    const struct pv_client_options *options = &client->options;
    __attribute__((cleanup(free_url))) CURLU *url = curl_url();
    if ((strncmp(options->url, "http://", 7) != 0 && strncmp(options->url, "https://", 8) != 0) ||
        curl_url_set(url, CURLUPART_URL, options->url, 0) != CURLUE_OK)
        return pv_error_new(PV_USAGE, "--%s needs a URL that starts with https:// or http://",
                            options->protocol->name);
    if (has_part(url, CURLUPART_USER))
        return pv_error_remedy(
            pv_error_new(PV_USAGE, "the URL holds credentials, which any user could see"),
            "put 'Basic USER:PASSWORD' in $%s or in a file",
            options->protocol->credentials_variable);
    add_path(url, options->protocol->path);
    char *whole = NULL;
    curl_url_get(url, CURLUPART_URL, &whole, 0);
    curl_easy_setopt(client->curl, CURLOPT_URL, whole);
    curl_free(whole);
    return NULL;
}

static struct pv_error *set_headers(struct pv_client *client)
{
    const struct pv_client_options *options = &client->options;
    PV_TRY(pv_credentials_add_header(&client->headers, "Content-Type",
                                     options->protocol->content_type));
    for (const char *const *header = options->protocol->headers; *header; header++)
        client->headers = curl_slist_append(client->headers, *header);
    /* Else a large body would wait a second for a word that few receivers send. */
    client->headers = curl_slist_append(client->headers, "Expect:");
    if (options->tenant)
        PV_TRY(pv_credentials_add_header(&client->headers, "X-Scope-OrgID", options->tenant));
    PV_TRY(pv_credentials_apply(options->credentials, client->curl, &client->headers));
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, client->headers);
    return NULL;
}

static void set_behaviour(struct pv_client *client)
{
    CURL *curl = client->curl;
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "pitviper/" PV_VERSION);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)REQUEST_SECONDS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->failure);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_answer);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &client->answer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, note_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &client->options);
    if (client->options.ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, client->options.ca_file);
}

struct pv_error *pv_client_new(const struct pv_client_options *options, struct pv_client **result)
{
    if (options->ca_file && access(options->ca_file, R_OK) != 0)
        return pv_error_remedy(pv_error_errno(errno, "cannot read '%s'", options->ca_file),
                               "it must be readable by user %u", getuid());
    PV_AUTO_PTR(pv_client) client = PV_NEW(struct pv_client);
    client->options = *options;
    client->curl = curl_easy_init();
    if (!client->curl)
        return pv_error_new(PV_FAILED, "libcurl cannot start");
    PV_TRY(set_url(client));
    PV_TRY(set_headers(client));
    set_behaviour(client);
    *result = PV_TAKE(client);
    return NULL;
}

void pv_client_free(struct pv_client *client)
{
    curl_easy_cleanup(client->curl);
    curl_slist_free_all(client->headers);
    pv_text_release(&client->answer);
    pv_text_release(&client->words);
    free(client);
}

static struct pv_answer read_answer(struct pv_client *client)
{
    struct pv_response response = {
        .body = pv_cursor_over(pv_text_string(&client->answer), pv_text_length(&client->answer))};
    char *type = NULL;
    curl_off_t seconds = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &response.status);
    curl_easy_getinfo(client->curl, CURLINFO_CONTENT_TYPE, &type);
    curl_easy_getinfo(client->curl, CURLINFO_RETRY_AFTER, &seconds);
    response.content_type = type ?: "";
    enum pv_outcome outcome = pv_answer_read(client->options.protocol, &response, &client->words);
    seconds = outcome == PV_OUTCOME_RETRY ? PV_MIN(PV_MAX(seconds, 0), DELAY_SECONDS_LIMIT) : 0;
    return (struct pv_answer){outcome, response.status, seconds * PV_SECOND,
                              pv_text_string(&client->words)};
}

/* A connection that broke or hung may have done so over this very request. */
static struct pv_answer explain_silence(struct pv_client *client, CURLcode code)
{
    long sent = 0;
    curl_easy_getinfo(client->curl, CURLINFO_REQUEST_SIZE, &sent);
    return (struct pv_answer){sent ? PV_OUTCOME_RETRY : PV_OUTCOME_UNREACHABLE,
                              .words =
                                  *client->failure ? client->failure : curl_easy_strerror(code)};
}

struct pv_answer pv_client_send(struct pv_client *client, const struct pv_text *body)
{
    pv_text_cut(&client->answer, 0);
    pv_text_cut(&client->words, 0);
    client->failure[0] = '\0';
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)pv_text_length(body));
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, pv_text_string(body));
    CURLcode code = curl_easy_perform(client->curl);
    if (code == CURLE_WRITE_ERROR)
        return (struct pv_answer){PV_OUTCOME_BLOCKED, .words = "its answer is too long"};
    return code == CURLE_OK ? read_answer(client) : explain_silence(client, code);
}
