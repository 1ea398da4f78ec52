/* Reads linked objects from a process that may be changing them.
 *
 * Pages are cached, so following pointers is cheap, but what is found may never have existed as a
 * whole. So each read that a result rests on is kept as a witness. If all of a result's witnesses
 * read the same twice more within one system call, it was true at that moment. */
#pragma once

#include "base/array.h"
#include "target/memory/memory.h"

struct pv_witness {
    pv_address address;
    size_t size;
    size_t seen;  /* where its bytes are in pv_survey.seen */
    size_t again; /* and in pv_survey.again, while it is being checked */
};

/* The witnesses from one mark up to another. */
struct pv_testimony {
    size_t start, end;
};

/* All zeros is ready to begin. */
struct pv_survey {
    struct pv_process *process;
    struct pv_survey_pages *pages;
    uint64_t epoch; /* pages of an earlier one are forgotten */
    PV_ARRAY(struct pv_witness) witnesses;
    PV_ARRAY(uint8_t) seen, again;
    PV_ARRAY(struct pv_piece) pieces;
};

/* Forgets all pages and witnesses. */
void pv_survey_begin(struct pv_survey *survey, struct pv_process *process);

/* Reads up to the first page that is not mapped, and returns how much that was. No witness. */
size_t pv_survey_peek(struct pv_survey *survey, pv_address address, void *out, size_t size);

/* All or nothing, with a witness. */
PV_MUST_CHECK bool pv_survey_read(struct pv_survey *survey, pv_address address, void *out,
                                  size_t size);
#define PV_SURVEY_GET(survey, address, out) pv_survey_read(survey, address, out, sizeof(*(out)))

/* The same for a word, which is 0 if it cannot be read. */
uint64_t pv_survey_word(struct pv_survey *survey, pv_address address);

static inline size_t pv_survey_mark(const struct pv_survey *survey)
{
    return survey->witnesses.count;
}

static inline struct pv_testimony pv_survey_since(const struct pv_survey *survey, size_t mark)
{
    return (struct pv_testimony){mark, pv_survey_mark(survey)};
}

/* Whether these witnesses are all true now. */
bool pv_survey_confirm(struct pv_survey *survey, const struct pv_testimony *parts, size_t count);

/* A hash of where they were and what they saw. */
uint64_t pv_survey_digest(const struct pv_survey *survey, const struct pv_testimony *parts,
                          size_t count);

/* Drops the witnesses since a mark. */
void pv_survey_dismiss(struct pv_survey *survey, size_t mark);

/* The same, and forgets all pages, for another attempt. */
void pv_survey_retry(struct pv_survey *survey, size_t mark);

void pv_survey_release(struct pv_survey *survey);
