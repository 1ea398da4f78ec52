#include "push/troubles.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"

/* A receiver's words can differ for every series. Past the limit, kinds are not remembered, and one
 * is logged now and then. */
#define LOGGING_GAP (600 * PV_SECOND)
enum {
    KIND_LIMIT = 16
};

/* Answers that differ only in numbers, times and ids are of one kind. */
static uint64_t hash_kind(const struct pv_answer *answer)
{
    uint64_t hash = pv_hash_pair(answer->outcome, (uint64_t)answer->status);
    for (const char *word = answer->words; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (strcspn(word, "0123456789") >= length)
            hash = pv_hash_bytes(word, length, hash);
        word += length;
    }
    return hash;
}

static bool is_new(struct pv_troubles *troubles, uint64_t kind)
{
    if (pv_map_find(&troubles->logged, kind))
        return false;
    if (troubles->logged.count < KIND_LIMIT)
        pv_map_slot(&troubles->logged, kind);
    else if (pv_clock_now() - troubles->logged_at < LOGGING_GAP)
        return false;
    troubles->logged_at = pv_clock_now();
    return true;
}

void pv_troubles_note(struct pv_troubles *troubles, const char *receiver, const char *service,
                      const struct pv_answer *answer)
{
    static const struct {
        const char *verb, *consequence;
    } phrases[] = {
        [PV_OUTCOME_ACCEPTED] = {"took", "with a warning"},
        [PV_OUTCOME_REFUSED] = {"refused", "which is lost"},
        [PV_OUTCOME_TOO_LARGE] = {"did not take", "which will be sent in smaller parts"},
        [PV_OUTCOME_RETRY] = {"did not take", "which will be sent again"},
        [PV_OUTCOME_BLOCKED] = {"did not take", "which is kept"},
        [PV_OUTCOME_UNREACHABLE] = {"did not get", "which will be sent again"},
    };
    *(*answer->words ? &troubles->had_any : &troubles->had_success) = true;
    if (*answer->words && is_new(troubles, hash_kind(answer)))
        pv_log_note("the %s receiver %s a profile of '%s', %s: %s", receiver,
                    phrases[answer->outcome].verb, service, phrases[answer->outcome].consequence,
                    answer->words);
}

void pv_troubles_end_round(struct pv_troubles *troubles, const char *receiver, bool has_failures)
{
    if (troubles->logged.count && troubles->had_success && !troubles->had_any && !has_failures) {
        pv_log_note("the %s receiver takes profiles again", receiver);
        pv_map_clear(&troubles->logged);
    }
    troubles->had_any = troubles->had_success = false;
}

void pv_troubles_release(struct pv_troubles *troubles)
{
    pv_map_release(&troubles->logged);
}
