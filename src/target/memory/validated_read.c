#include "target/memory/validated_read.h"

#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"

enum {
    CACHED_PAGES = 2048, /* 8 MB, of which only the pages that are used are touched */
    GAP_LIMIT = 512,     /* fields of one object are read again as one piece */
    READINGS = 2,
};

struct pv_page_cache {
    struct {
        pv_address page;
        uint64_t epoch;
    } tags[CACHED_PAGES];
    uint8_t bytes[CACHED_PAGES][PV_PAGE_SIZE];
};

void pv_validated_begin(struct pv_validated_reader *reader, struct pv_process *process)
{
    reader->process = process;
    reader->pages = reader->pages ?: PV_NEW(struct pv_page_cache);
    pv_validated_retry(reader, 0);
}

static const uint8_t *fetch(struct pv_validated_reader *reader, pv_address page)
{
    struct pv_page_cache *pages = reader->pages;
    size_t slot = page / PV_PAGE_SIZE % CACHED_PAGES;
    if (pages->tags[slot].page == page && pages->tags[slot].epoch == reader->epoch)
        return pages->bytes[slot];
    if (!page)
        return NULL;
    bool is_read = pv_memory_read(reader->process, page, pages->bytes[slot], PV_PAGE_SIZE);
    pages->tags[slot].page = page;
    pages->tags[slot].epoch = is_read ? reader->epoch : 0;
    return is_read ? pages->bytes[slot] : NULL;
}

size_t pv_validated_peek(struct pv_validated_reader *reader, pv_address address, void *out,
                         size_t size)
{
    size_t done = 0;
    while (done < size) {
        size_t offset = (address + done) % PV_PAGE_SIZE;
        const uint8_t *page = fetch(reader, address + done - offset);
        if (!page)
            break;
        size_t part = PV_MIN(size - done, PV_PAGE_SIZE - offset);
        memcpy((uint8_t *)out + done, page + offset, part);
        done += part;
    }
    return done;
}

bool pv_validated_read(struct pv_validated_reader *reader, pv_address address, void *out,
                       size_t size)
{
    if (!size || pv_validated_peek(reader, address, out, size) != size)
        return !size;
    size_t seen = reader->seen.count;
    memcpy(PV_RESERVE(&reader->seen, seen + size) + seen, out, size);
    reader->seen.count += size;
    PV_PUSH(&reader->reads, (struct pv_logged_read){address, size, seen, 0});
    return true;
}

uint64_t pv_validated_word(struct pv_validated_reader *reader, pv_address address)
{
    uint64_t word = 0;
    return PV_VALIDATED_GET(reader, address, &word) ? word : 0;
}

/* Extends the last piece to cover the read, or adds a piece. `again.count` is the total size of the
 * pieces. */
static void cover(struct pv_validated_reader *reader, struct pv_logged_read *logged)
{
    struct pv_piece *last =
        reader->pieces.count ? &reader->pieces.items[reader->pieces.count - 1] : NULL;
    if (!last || logged->address - last->address > last->size + GAP_LIMIT) {
        PV_PUSH(&reader->pieces, (struct pv_piece){.address = logged->address});
        last = &reader->pieces.items[reader->pieces.count - 1];
    }
    size_t start = reader->again.count - last->size;
    size_t offset = logged->address - last->address;
    logged->again = start + offset;
    last->size = PV_MAX(last->size, offset + logged->size);
    reader->again.count = start + last->size;
}

static bool read_again(struct pv_validated_reader *reader)
{
    size_t count = reader->pieces.count;
    struct pv_piece *pieces = PV_RESERVE(&reader->pieces, READINGS * count);
    uint8_t *room = PV_RESERVE(&reader->again, READINGS * reader->again.count);
    for (size_t i = 0; i < READINGS * count; room += pieces[i++].size)
        pieces[i] = (struct pv_piece){pieces[i % count].address, pieces[i % count].size, room, 0};
    pv_memory_read_pieces(reader->process, pieces, READINGS * count);
    for (size_t i = 0; i < READINGS * count; i++)
        if (pieces[i].copied != pieces[i].size)
            return false;
    return true;
}

static bool is_unchanged(const struct pv_validated_reader *reader,
                         const struct pv_logged_read *logged)
{
    for (size_t i = 0; i < READINGS; i++)
        if (memcmp(reader->again.items + i * reader->again.count + logged->again,
                   reader->seen.items + logged->seen, logged->size) != 0)
            return false;
    return true;
}

bool pv_validated_confirm(struct pv_validated_reader *reader, const struct pv_read_set *parts,
                          size_t count)
{
    reader->pieces.count = reader->again.count = 0;
    for (const struct pv_read_set *part = parts; part < parts + count; part++)
        for (size_t i = part->start; i < part->end; i++)
            cover(reader, &reader->reads.items[i]);
    if (!read_again(reader))
        return false;
    for (const struct pv_read_set *part = parts; part < parts + count; part++)
        for (size_t i = part->start; i < part->end; i++)
            if (!is_unchanged(reader, &reader->reads.items[i]))
                return false;
    return true;
}

uint64_t pv_validated_digest(const struct pv_validated_reader *reader,
                             const struct pv_read_set *parts, size_t count)
{
    uint64_t digest = 0;
    for (const struct pv_read_set *part = parts; part < parts + count; part++) {
        if (part->start == part->end)
            continue;
        const struct pv_logged_read *first = &reader->reads.items[part->start];
        const struct pv_logged_read *last = &reader->reads.items[part->end - 1];
        for (const struct pv_logged_read *logged = first; logged <= last; logged++)
            digest = pv_hash_word(digest + logged->address);
        digest = pv_hash_bytes(reader->seen.items + first->seen,
                               last->seen + last->size - first->seen, digest);
    }
    return digest;
}

void pv_validated_drop(struct pv_validated_reader *reader, size_t mark)
{
    if (mark >= reader->reads.count)
        return;
    reader->seen.count = reader->reads.items[mark].seen;
    reader->reads.count = mark;
}

void pv_validated_retry(struct pv_validated_reader *reader, size_t mark)
{
    pv_validated_drop(reader, mark);
    reader->epoch++;
}

void pv_validated_release(struct pv_validated_reader *reader)
{
    free(reader->pages);
    free(reader->reads.items);
    free(reader->seen.items);
    free(reader->again.items);
    free(reader->pieces.items);
    *reader = (struct pv_validated_reader){0};
}
