#include "native/environment.h"

#include "native/elf/image.h"
#include "target/memory/memory.h"

enum {
    VARIABLE_LIMIT = 65536,
    FILE_LIMIT = 4 << 20,
    BATCH = 128,
    ENTRY_SIZE = 64, /* room for a name and a number */
};

struct wanted {
    const char *const *names;
    size_t count;
    int32_t *numbers;
};

/* Of two entries with one name the first counts, as for getenv(). */
static void consider(const struct wanted *wanted, struct pv_cursor entry)
{
    for (size_t i = 0; i < wanted->count; i++) {
        struct pv_cursor rest = entry;
        uint64_t number;
        if (wanted->numbers[i] == PV_NO_NUMBER && pv_cursor_literal(&rest, wanted->names[i]) &&
            pv_cursor_literal(&rest, "=") && pv_cursor_number(&rest, 10, &number) && !rest.left &&
            number <= INT32_MAX)
            wanted->numbers[i] = (int32_t)number;
    }
}

/* The executable comes first, as its copy of the variable is the one in use. */
static pv_address find_environ(struct pv_process *process)
{
    PV_AUTO(pv_mappings) mappings = {0};
    PV_AUTO_PTR(pv_error) error = pv_mappings_read(&mappings, process);
    if (error)
        return 0;
    PV_AUTO(pv_images) images = {0};
    pv_images_find(&images, process, &mappings);
    PV_EACH (image, &images.list) {
        pv_address address = pv_image_dynamic_symbol(image, "environ");
        if (address)
            return address;
    }
    return 0;
}

/* False at the end of the list. */
static bool read_batch(struct pv_process *process, pv_address list, const struct wanted *wanted)
{
    pv_address pointers[BATCH];
    size_t listed = pv_memory_read_some(process, list, pointers, sizeof(pointers)) / sizeof(list);
    char entries[BATCH][ENTRY_SIZE];
    struct pv_piece pieces[BATCH];
    size_t count = 0;
    for (; count < listed && pointers[count]; count++)
        pieces[count] = (struct pv_piece){pointers[count], ENTRY_SIZE, .out = entries[count]};
    pv_memory_read_pieces(process, pieces, count);
    for (size_t i = 0; i < count; i++) {
        size_t length = strnlen(entries[i], pieces[i].copied);
        if (length < pieces[i].copied)
            consider(wanted, pv_cursor_over(entries[i], length));
    }
    return count == BATCH;
}

static void read_file(struct pv_process *process, const struct wanted *wanted)
{
    PV_AUTO(pv_text) text = {0};
    pv_process_read_entry(process, "environ", FILE_LIMIT, &text);
    struct pv_cursor entries = pv_procfs_cursor(&text);
    for (struct pv_cursor entry; pv_cursor_until(&entries, '\0', &entry);)
        consider(wanted, entry);
}

void pv_environment_read_numbers(struct pv_process *process, const char *const *names, size_t count,
                                 int32_t *numbers)
{
    const struct wanted wanted = {names, count, numbers};
    for (size_t i = 0; i < count; i++)
        numbers[i] = PV_NO_NUMBER;
    pv_address symbol = find_environ(process);
    pv_address list = symbol ? pv_memory_pointer(process, symbol) : 0;
    if (!list)
        read_file(process, &wanted);
    for (size_t done = 0; list && done < VARIABLE_LIMIT; done += BATCH)
        if (!read_batch(process, list + done * sizeof(list), &wanted))
            break;
}
