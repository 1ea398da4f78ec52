#include "target/memory/validated_read.h"

#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"

enum {
    CACHED_PAGES = 2048, /* 8 MB, of which only the pages that are used are touched */
    GAP_LIMIT = 512,     /* fields of one object are read again as one piece */
    READINGS = 2,
};

struct pv_survey_pages {
    struct {
        pv_address page;
        uint64_t epoch;
    } tags[CACHED_PAGES];
    uint8_t bytes[CACHED_PAGES][PV_PAGE_SIZE];
};

void pv_survey_begin(struct pv_survey *survey, struct pv_process *process)
{
    survey->process = process;
    survey->pages = survey->pages ?: PV_NEW(struct pv_survey_pages);
    pv_survey_retry(survey, 0);
}

static const uint8_t *fetch(struct pv_survey *survey, pv_address page)
{
    struct pv_survey_pages *pages = survey->pages;
    size_t slot = page / PV_PAGE_SIZE % CACHED_PAGES;
    if (pages->tags[slot].page == page && pages->tags[slot].epoch == survey->epoch)
        return pages->bytes[slot];
    if (!page)
        return NULL;
    bool is_read = pv_memory_read(survey->process, page, pages->bytes[slot], PV_PAGE_SIZE);
    pages->tags[slot].page = page;
    pages->tags[slot].epoch = is_read ? survey->epoch : 0;
    return is_read ? pages->bytes[slot] : NULL;
}

size_t pv_survey_peek(struct pv_survey *survey, pv_address address, void *out, size_t size)
{
    size_t done = 0;
    while (done < size) {
        size_t offset = (address + done) % PV_PAGE_SIZE;
        const uint8_t *page = fetch(survey, address + done - offset);
        if (!page)
            break;
        size_t part = PV_MIN(size - done, PV_PAGE_SIZE - offset);
        memcpy((uint8_t *)out + done, page + offset, part);
        done += part;
    }
    return done;
}

bool pv_survey_read(struct pv_survey *survey, pv_address address, void *out, size_t size)
{
    if (!size || pv_survey_peek(survey, address, out, size) != size)
        return !size;
    size_t seen = survey->seen.count;
    memcpy(PV_RESERVE(&survey->seen, seen + size) + seen, out, size);
    survey->seen.count += size;
    PV_PUSH(&survey->witnesses, (struct pv_witness){address, size, seen, 0});
    return true;
}

uint64_t pv_survey_word(struct pv_survey *survey, pv_address address)
{
    uint64_t word = 0;
    return PV_SURVEY_GET(survey, address, &word) ? word : 0;
}

/* Has the last piece cover the witness, or adds one. `again.count` is the size of them all. */
static void cover(struct pv_survey *survey, struct pv_witness *witness)
{
    struct pv_piece *last =
        survey->pieces.count ? &survey->pieces.items[survey->pieces.count - 1] : NULL;
    if (!last || witness->address - last->address > last->size + GAP_LIMIT) {
        PV_PUSH(&survey->pieces, (struct pv_piece){.address = witness->address});
        last = &survey->pieces.items[survey->pieces.count - 1];
    }
    size_t start = survey->again.count - last->size;
    size_t offset = witness->address - last->address;
    witness->again = start + offset;
    last->size = PV_MAX(last->size, offset + witness->size);
    survey->again.count = start + last->size;
}

static bool read_again(struct pv_survey *survey)
{
    size_t count = survey->pieces.count;
    struct pv_piece *pieces = PV_RESERVE(&survey->pieces, READINGS * count);
    uint8_t *room = PV_RESERVE(&survey->again, READINGS * survey->again.count);
    for (size_t i = 0; i < READINGS * count; room += pieces[i++].size)
        pieces[i] = (struct pv_piece){pieces[i % count].address, pieces[i % count].size, room, 0};
    pv_memory_read_pieces(survey->process, pieces, READINGS * count);
    for (size_t i = 0; i < READINGS * count; i++)
        if (pieces[i].copied != pieces[i].size)
            return false;
    return true;
}

static bool is_borne_out(const struct pv_survey *survey, const struct pv_witness *witness)
{
    for (size_t i = 0; i < READINGS; i++)
        if (memcmp(survey->again.items + i * survey->again.count + witness->again,
                   survey->seen.items + witness->seen, witness->size) != 0)
            return false;
    return true;
}

bool pv_survey_confirm(struct pv_survey *survey, const struct pv_testimony *parts, size_t count)
{
    survey->pieces.count = survey->again.count = 0;
    for (const struct pv_testimony *part = parts; part < parts + count; part++)
        for (size_t i = part->start; i < part->end; i++)
            cover(survey, &survey->witnesses.items[i]);
    if (!read_again(survey))
        return false;
    for (const struct pv_testimony *part = parts; part < parts + count; part++)
        for (size_t i = part->start; i < part->end; i++)
            if (!is_borne_out(survey, &survey->witnesses.items[i]))
                return false;
    return true;
}

uint64_t pv_survey_digest(const struct pv_survey *survey, const struct pv_testimony *parts,
                          size_t count)
{
    uint64_t digest = 0;
    for (const struct pv_testimony *part = parts; part < parts + count; part++) {
        if (part->start == part->end)
            continue;
        const struct pv_witness *first = &survey->witnesses.items[part->start];
        const struct pv_witness *last = &survey->witnesses.items[part->end - 1];
        for (const struct pv_witness *witness = first; witness <= last; witness++)
            digest = pv_hash_word(digest + witness->address);
        digest = pv_hash_bytes(survey->seen.items + first->seen,
                               last->seen + last->size - first->seen, digest);
    }
    return digest;
}

void pv_survey_dismiss(struct pv_survey *survey, size_t mark)
{
    if (mark >= survey->witnesses.count)
        return;
    survey->seen.count = survey->witnesses.items[mark].seen;
    survey->witnesses.count = mark;
}

void pv_survey_retry(struct pv_survey *survey, size_t mark)
{
    pv_survey_dismiss(survey, mark);
    survey->epoch++;
}

void pv_survey_release(struct pv_survey *survey)
{
    free(survey->pages);
    free(survey->witnesses.items);
    free(survey->seen.items);
    free(survey->again.items);
    free(survey->pieces.items);
    *survey = (struct pv_survey){0};
}
