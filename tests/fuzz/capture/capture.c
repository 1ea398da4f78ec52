/* Prints the image of a stopped process, less all that what is read of it does not rest on. What
 * that is goes to standard error. Usage: fuzz-capture PID [stacks], the latter if it is not Python
 */
#include <stdio.h>

#include "base/log.h"
#include "python_reading.h"
#include "stack_reading.h"

enum {
    GRAIN = 16, /* bytes. A finer one takes longer, and leaves fewer neighbours to damage. */
    VALUE_SIZE = 128,
};

struct capture {
    __typeof__(fuzz_read_python) *read;
    struct fuzz_image image;
    struct pv_text maps;
    struct pv_text wanted[2], told; /* by motion */
};

static bool tells_the_same(struct capture *capture)
{
    for (enum pv_motion motion = PV_MOTION_STILL; motion <= PV_MOTION_MOVING; motion++) {
        capture->read(&capture->image, motion, &capture->told);
        if (strcmp(pv_text_string(&capture->told), pv_text_string(&capture->wanted[motion])) != 0)
            return false;
    }
    return true;
}

static void clear_needless(struct capture *capture, uint8_t *bytes, size_t size)
{
    static const uint8_t zeros[PV_PAGE_SIZE];
    uint8_t kept[PV_PAGE_SIZE];
    if (memcmp(bytes, zeros, size) == 0)
        return;
    memcpy(kept, bytes, size);
    memset(bytes, 0, size);
    if (tells_the_same(capture))
        return;
    memcpy(bytes, kept, size);
    for (size_t half = size / 2, start = 0; half >= GRAIN && start < size; start += half)
        clear_needless(capture, bytes + start, half);
}

static struct pv_text spell_mappings(const struct pv_mappings *mappings)
{
    struct pv_text text = {0};
    PV_EACH (mapping, &mappings->list)
        if (mapping->readable)
            pv_text_printf(&text, "%lx-%lx r%c%cp %lx 0:0 %d /%s\n", mapping->start, mapping->end,
                           mapping->writable ? 'w' : '-', mapping->executable ? 'x' : '-',
                           mapping->offset, mapping->inode != 0, pv_base_name(mapping->path));
    return text;
}

static void set_mappings(struct capture *capture, const struct pv_mappings *mappings)
{
    pv_text_release(&capture->maps);
    capture->maps = spell_mappings(mappings);
    capture->image.head.maps_size = (uint16_t)pv_text_length(&capture->maps);
    fuzz_image_set_mappings(&capture->image, pv_procfs_cursor(&capture->maps));
}

static void drop_needless_mappings(struct capture *capture, struct pv_mappings *mappings)
{
    PV_EACH (mapping, &mappings->list) {
        bool was_readable = mapping->readable;
        mapping->readable = false;
        set_mappings(capture, mappings);
        mapping->readable = was_readable && !tells_the_same(capture);
    }
    set_mappings(capture, mappings);
}

static struct fuzz_image_head head_of(struct pv_process *process)
{
    struct fuzz_image_head head = {.value_size = VALUE_SIZE,
                                   .program_headers = process->program_headers,
                                   .stack_start = process->stack_start};
    PV_AUTO(pv_threads) threads;
    pv_threads_init(&threads, process, NULL);
    pv_threads_update(&threads);
    for (size_t i = 0; i < PV_MIN(threads.list.count, PV_COUNT(head.threads)); i++) {
        struct pv_syscall_state call;
        FUZZ_CHECK(pv_thread_read_syscall(&threads, threads.list.items[i], &call));
        head.threads[i].tid = (uint64_t)threads.list.items[i]->tid;
        head.threads[i].sp = call.sp;
    }
    return head;
}

static void print_words(pv_address page, const uint64_t *values)
{
    for (size_t i = 0; i < PV_PAGE_SIZE / sizeof(*values); i++)
        if (values[i])
            fwrite(&(struct fuzz_word){page + i * sizeof(*values), 0, values[i]},
                   sizeof(struct fuzz_word), 1, stdout);
}

int main(int count, char **words)
{
    static struct capture capture;
    struct fuzz_image *image = &capture.image;
    PV_AUTO(pv_mappings) mappings = {0};
    capture.read = count > 2 ? fuzz_read_stacks : fuzz_read_python;
    FUZZ_CHECK(count >= 2 && fuzz_succeeds(pv_process_open(atoi(words[1]), &image->original)));
    FUZZ_CHECK(fuzz_succeeds(pv_mappings_read(&mappings, image->original)));
    image->head = head_of(image->original);
    set_mappings(&capture, &mappings);
    for (enum pv_motion motion = PV_MOTION_STILL; motion <= PV_MOTION_MOVING; motion++)
        capture.read(image, motion, &capture.wanted[motion]);
    fputs(pv_text_string(&capture.wanted[PV_MOTION_STILL]), stderr);
    pv_process_free(PV_TAKE(image->original));

    pv_log_hold(true);
    drop_needless_mappings(&capture, &mappings);
    fwrite(&image->head, sizeof(image->head), 1, stdout);
    fputs(pv_text_string(&capture.maps), stdout);
    size_t position = 0;
    for (const struct pv_map_entry *page; (page = pv_map_next(&image->pages, &position));) {
        clear_needless(&capture, (uint8_t *)(uintptr_t)page->value, PV_PAGE_SIZE);
        print_words(page->key, (const uint64_t *)(uintptr_t)page->value);
    }
    return 0;
}
