#include "memory_image.h"

#include "base/alloc.h"
#include "target/memory/memory.h"

FUZZ_STAND_IN(pv_core_read);

static struct fuzz_image *current;

static uint8_t *page_at(struct fuzz_image *image, pv_address page)
{
    uint8_t *bytes = pv_map_pointer(&image->pages, page);
    if (!bytes)
        pv_map_set_pointer(&image->pages, page, bytes = pv_alloc(1, PV_PAGE_SIZE));
    return bytes;
}

static void write_word(struct fuzz_image *image, struct fuzz_word word)
{
    pv_address address = word.address, offset = address % PV_PAGE_SIZE;
    memcpy(page_at(image, address - offset) + (offset & -sizeof(word.value)), &word.value,
           sizeof(word.value));
}

static size_t read_in_page(struct fuzz_image *image, pv_address address, void *out, size_t size)
{
    static const uint8_t zeros[PV_PAGE_SIZE];
    pv_address offset = address % PV_PAGE_SIZE, page = address - offset;
    if (!pv_core_file_segment(&image->core->file, address))
        return 0;
    if (image->original && !pv_map_find(&image->pages, page))
        pv_memory_read_some(image->original, page, page_at(image, page), PV_PAGE_SIZE);
    const uint8_t *bytes = pv_map_pointer(&image->pages, page) ?: zeros;
    size = PV_MIN(size, PV_PAGE_SIZE - offset);
    memcpy(out, bytes + offset, size);
    return size;
}

size_t __wrap_pv_core_read(const struct pv_core *core, pv_address address, void *out, size_t size)
{
    if (!current)
        return __real_pv_core_read(core, address, out, size);
    current->reads++;
    PV_EACH (word, &current->delayed)
        if (word->delay == current->reads)
            write_word(current, *word);
    size_t done = 0;
    for (size_t got = 1; got && done < size; done += got)
        got = read_in_page(current, address + done, (uint8_t *)out + done, size - done);
    return done;
}

void fuzz_image_set_mappings(struct fuzz_image *image, struct pv_cursor maps)
{
    const struct fuzz_image_head *head = &image->head;
    PV_AUTO(pv_mappings) mappings = {0};
    pv_text_add_bytes(&mappings.file, maps.next, maps.left);
    pv_mappings_parse(&mappings);
    pv_core_free_at(&image->core);
    image->core = fuzz_core_new((pid_t)head->threads[0].tid, &mappings);

    struct pv_core_file *file = &image->core->file;
    const uint64_t vector[] = {AT_PHDR, head->program_headers, AT_RANDOM, head->stack_start};
    pv_text_add_bytes(&file->auxiliary_vector, vector, sizeof(vector));
    for (size_t i = 0; i < PV_COUNT(head->threads); i++)
        if ((pid_t)head->threads[i].tid > 0)
            PV_PUSH(&file->threads, (struct pv_core_thread){(pid_t)head->threads[i].tid,
                                                            .call.sp = head->threads[i].sp});
    current = image;
}

void fuzz_image_load(struct fuzz_image *image, struct pv_cursor input)
{
    *image = (struct fuzz_image){0};
    PV_CURSOR_GET(&input, &image->head);
    struct pv_cursor maps = pv_cursor_over(input.next, PV_MIN(input.left, image->head.maps_size));
    pv_cursor_skip(&input, maps.left);
    fuzz_image_set_mappings(image, maps);
    for (struct fuzz_word word; PV_CURSOR_GET(&input, &word);) {
        if (word.delay)
            PV_PUSH(&image->delayed, word);
        else
            write_word(image, word);
    }
}

void fuzz_image_release(struct fuzz_image *image)
{
    size_t position = 0;
    for (const struct pv_map_entry *page; (page = pv_map_next(&image->pages, &position));)
        free((void *)(uintptr_t)page->value);
    pv_map_release(&image->pages);
    PV_ARRAY_RELEASE(&image->delayed);
    pv_core_free_at(&image->core);
    current = NULL;
}
