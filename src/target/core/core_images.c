#include "target/core/core_images.h"

#include "base/alloc.h"
#include "target/fs/files.h"
#include "target/memory/mappings.h"

struct first_page {
    uint8_t bytes[PV_PAGE_SIZE];
    size_t size;
};

static bool is_elf(const struct first_page *page)
{
    return page->size >= sizeof(Elf64_Ehdr) && memcmp(page->bytes, ELFMAG, SELFMAG) == 0;
}

/* The page holds the layout, the build id and the first symbols. Stripping a file changes only the
 * header before those. */
static bool is_same_program(const struct first_page *saved, const struct first_page *stored)
{
    size_t size = PV_MIN(saved->size, stored->size) - sizeof(Elf64_Ehdr);
    return memcmp(saved->bytes + sizeof(Elf64_Ehdr), stored->bytes + sizeof(Elf64_Ehdr), size) == 0;
}

static void list_code(struct pv_core_image *image, const struct first_page *page)
{
    struct pv_cursor bytes = pv_cursor_over(page->bytes, page->size);
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    if (!PV_CURSOR_GET_AT(bytes, 0, &header) || !pv_cursor_skip(&bytes, header.e_phoff))
        return;
    for (unsigned i = 0; i < header.e_phnum && PV_CURSOR_GET(&bytes, &segment); i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            PV_PUSH(&image->code, segment);
}

/* `start` is where the file's first page was mapped. */
static void examine(struct pv_core_image *image, const struct pv_core_file *file, int root,
                    pv_address start, bool was_deleted)
{
    struct first_page saved, stored;
    saved.size = pv_core_file_read(file, start, saved.bytes, sizeof(saved.bytes));
    if (saved.size >= sizeof(Elf64_Ehdr) && !is_elf(&saved))
        return;
    PV_AUTO(pv_file) found =
        pv_files_open_from((struct pv_files_context){.root = root}, image->path);
    stored.size = pv_file_read(&found, 0, stored.bytes, sizeof(stored.bytes));
    if (!is_elf(&saved) && !is_elf(&stored))
        return;
    list_code(image, is_elf(&saved) ? &saved : &stored);
    if (is_elf(&stored) && (is_elf(&saved) ? is_same_program(&saved, &stored) : !was_deleted)) {
        image->match = PV_CORE_FOUND;
        image->file = pv_file_take(&found);
    } else {
        image->match = found.is_open ? PV_CORE_MISMATCHED : PV_CORE_MISSING;
    }
}

void pv_core_images_find(struct pv_core_images *images, const struct pv_core_file *file, int root)
{
    for (uint32_t id = 0; id < pv_intern_count(&file->paths); id++) {
        const char *path = pv_intern_bytes(&file->paths, id);
        size_t length = pv_mappings_path_length(pv_cursor_over(path, strlen(path)));
        PV_PUSH(&images->list, (struct pv_core_image){.path = pv_strndup(path, length)});
    }
    PV_EACH (range, &file->ranges) {
        struct pv_core_image *image = &images->list.items[range->path];
        if (range->offset == 0 && image->match == PV_CORE_DATA)
            examine(image, file, root, range->start,
                    strcmp(image->path, pv_intern_bytes(&file->paths, range->path)) != 0);
    }
}

bool pv_core_images_is_code(const struct pv_core_images *images, const struct pv_core_range *range)
{
    PV_EACH (segment, &images->list.items[range->path].code)
        if (range->offset - (segment->p_offset & -pv_kernel_page_size()) < segment->p_filesz)
            return true;
    return false;
}

void pv_core_images_release(struct pv_core_images *images)
{
    PV_EACH (image, &images->list) {
        free(image->path);
        pv_file_release(&image->file);
        PV_ARRAY_RELEASE(&image->code);
    }
    PV_ARRAY_RELEASE(&images->list);
}
