/* A receiver's answer. An input is a choice of protocol, status and content type, and a body. */
#include "push/answer.h"
#include "fuzz.h"

bool fuzz_one(struct pv_cursor input)
{
    static const long statuses[] = {200, 400, 204, 302, 404, 413, 429, 500};
    static const char *const types[] = {
        "application/x-protobuf",
        "application/json",
        "text/plain",
        "text/html",
        "application/proto",
        "",
    };
    const struct pv_protocol *protocol =
        fuzz_choose(&input, 2) ? &pv_pyroscope_protocol : &pv_otlp_protocol;
    struct pv_response response = {.status = statuses[fuzz_choose(&input, PV_COUNT(statuses))]};
    response.content_type = types[fuzz_choose(&input, PV_COUNT(types))];
    response.body = fuzz_part(&input);
    PV_AUTO(pv_text) words = {0};
    enum pv_outcome outcome = pv_answer_read(protocol, &response, &words);
    FUZZ_CHECK(outcome == PV_OUTCOME_ACCEPTED ? response.status / 100 == 2
                                              : pv_text_length(&words) != 0);
    return strstr(pv_text_string(&words), "too old") != NULL;
}
