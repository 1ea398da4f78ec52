/* Reads words of a sampled stack: from its copy, or else through the copy's `read_page` callback,
 * caching one page. */
#pragma once

#include "base/cursor.h"
#include "native/unwind/unwind.h"

struct pv_stack_reader {
    const struct pv_stack_copy *stack;
    bool has_page;
    pv_address page_address;
    uint8_t page[PV_PAGE_SIZE];
};

static inline bool pv_stack_reader_word(struct pv_stack_reader *reader, pv_address address,
                                        uint64_t *word)
{
    const struct pv_stack_copy *stack = reader->stack;
    if (PV_CURSOR_GET_AT(pv_cursor_over(stack->bytes, stack->size), address - stack->start, word))
        return true;
    if (!stack->read_page)
        return false;
    pv_address page = address & ~(PV_PAGE_SIZE - 1);
    if (!reader->has_page || reader->page_address != page) {
        reader->page_address = page;
        reader->has_page = stack->read_page(stack->context, page, reader->page);
    }
    return reader->has_page &&
           PV_CURSOR_GET_AT(pv_cursor_over(reader->page, PV_PAGE_SIZE), address - page, word);
}
