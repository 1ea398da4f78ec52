#include "library_file.h"

#include "saved_process.h"

static struct pv_core *map_twice(struct pv_cursor content)
{
    size_t size = PV_MIN(content.left, (size_t)FUZZ_LIBRARY_START - 1) + 1;
    PV_AUTO(pv_mappings) mappings = {0};
    struct pv_mapping mapping = {FUZZ_LIBRARY_START, FUZZ_LIBRARY_START + size,
                                 .inode = 1,         .readable = true,
                                 .executable = true, .path = "/lib/a.so"};
    PV_PUSH(&mappings.list, mapping);
    mapping = (struct pv_mapping){FUZZ_LOOSE_START, FUZZ_LOOSE_START + size, .readable = true,
                                  .executable = true};
    PV_PUSH(&mappings.list, mapping);
    struct pv_core *core = fuzz_core_new(1, &mappings);
    core->file.fd = fuzz_file_of(content).fd;
    PV_EACH (segment, &core->file.segments)
        segment->saved = size;
    return core;
}

void fuzz_library_load(struct fuzz_library *library, struct pv_cursor input)
{
    *library = (struct fuzz_library){0};
    PV_CURSOR_GET(&input, &library->head);
    struct pv_core *core = library->core = map_twice(fuzz_part(&input));
    if (!library->head.is_deleted)
        core->images.list.items[0].file = pv_file_open_found(core->file.fd);
    library->companion = fuzz_found_file_of(input);
    library->process = pv_process_open_core(core);
    library->modules = pv_modules_new();
    library->space = pv_address_space_new(library->modules, library->process);
}

void fuzz_library_release(struct fuzz_library *library)
{
    pv_address_space_free(library->space);
    pv_modules_free(library->modules);
    pv_process_free(library->process);
    pv_core_free(library->core);
    fuzz_found_file_release(&library->companion);
}
