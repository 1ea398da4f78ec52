#include "target/core/core.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/log.h"

enum {
    NAMED_FILES_LIMIT = 3,
    /* The stack's top has a pointer for each argument and variable, and up to 8 KB of padding. */
    STACK_TOP_SIZE = 16 << 10,
};

struct pv_error *pv_core_open(const char *path, const char *root, struct pv_core **opened)
{
    PV_AUTO_PTR(pv_core) core = PV_NEW(struct pv_core);
    core->file.fd = -1;
    core->root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (core->root < 0)
        return pv_error_remedy(pv_error_errno(errno, "cannot open the directory %s", root),
                               "check the path");
    struct pv_error *error = pv_core_file_open(&core->file, path);
    if (error)
        return pv_error_context(error, "cannot read the core %s", path);
    pv_core_images_find(&core->images, &core->file, core->root);
    PV_EACH (thread, &core->file.threads)
        pv_core_find_syscall(core, thread);
    *opened = PV_TAKE(core);
    return NULL;
}

void pv_core_free(struct pv_core *core)
{
    pv_core_images_release(&core->images);
    pv_core_file_release(&core->file);
    pv_close_at(&core->root);
    free(core);
}

struct pv_error *pv_core_defect(const struct pv_core *core)
{
    if (core->file.size < core->file.full_size)
        return pv_core_file_truncation(&core->file);
    PV_AUTO(pv_text) list = {0};
    size_t count = 0;
    PV_EACH (image, &core->images.list) {
        if (image->match != PV_CORE_MISSING && image->match != PV_CORE_MISMATCHED)
            continue;
        const char *fault =
            image->match == PV_CORE_MISSING ? "is missing" : "is not the file that was loaded";
        pv_log_detail("%s %s", image->path, fault);
        if (count++ < NAMED_FILES_LIMIT)
            pv_text_printf(&list, "%s%s %s", count > 1 ? ", " : "", image->path, fault);
    }
    if (count > NAMED_FILES_LIMIT)
        pv_text_printf(&list, " (--verbose names %zu more)", count - NAMED_FILES_LIMIT);
    if (count == 0)
        return NULL;
    return pv_error_remedy(pv_error_new(PV_ABSENT, "%s", pv_text_string(&list)),
                           "put the program's files in a directory at their full paths, or unpack "
                           "its container image, and give that with --root");
}

static const struct pv_core_range *range_at(const struct pv_core *core, pv_address address)
{
    size_t count = PV_COUNT_UP_TO(&core->file.ranges, start, address);
    const struct pv_core_range *range = count ? &core->file.ranges.items[count - 1] : NULL;
    return range && address < range->end ? range : NULL;
}

/* The dump includes only pages that differ from their file. So the file cannot stand in for one
 * that was lost to truncation. */
static size_t read_in_page(const struct pv_core *core, pv_address address, void *out, size_t size)
{
    const struct pv_core_segment *segment = pv_core_file_segment(&core->file, address);
    if (segment && address - segment->start < segment->saved)
        return pv_core_file_read(&core->file, address, out, size);
    const struct pv_core_range *range = range_at(core, address);
    return range ? pv_file_read(&core->images.list.items[range->path].file,
                                range->offset + (address - range->start), out, size)
                 : 0;
}

size_t pv_core_read(const struct pv_core *core, pv_address address, void *out, size_t size)
{
    size_t done = 0;
    for (size_t got = 1; got && done < size; done += got)
        got = read_in_page(core, address + done, (char *)out + done,
                           PV_MIN(size - done, PV_PAGE_SIZE - (address + done) % PV_PAGE_SIZE));
    return done;
}

static int compare_mappings(const void *left, const void *right)
{
    return PV_COMPARE(((const struct pv_mapping *)left)->start,
                      ((const struct pv_mapping *)right)->start);
}

static struct pv_mapping mapping_of(pv_address start, pv_address end, uint32_t flags)
{
    return (struct pv_mapping){start,
                               end,
                               .readable = flags & PF_R,
                               .writable = flags & PF_W,
                               .executable = flags & PF_X,
                               .path = ""};
}

void pv_core_list_mappings(const struct pv_core *core, struct pv_mappings *mappings)
{
    mappings->list.count = 0;
    PV_EACH (range, &core->file.ranges) {
        const struct pv_core_segment *segment = pv_core_file_segment(&core->file, range->start);
        uint32_t guess = pv_core_images_is_code(&core->images, range) ? PF_R | PF_X : PF_R;
        struct pv_mapping mapping =
            mapping_of(range->start, range->end, segment ? segment->flags : guess);
        mapping.offset = range->offset;
        mapping.inode = range->path + 1;
        mapping.path = core->images.list.items[range->path].path;
        PV_PUSH(&mappings->list, mapping);
    }
    pv_address vdso = pv_core_auxiliary(core, AT_SYSINFO_EHDR);
    PV_EACH (segment, &core->file.segments) {
        struct pv_mapping mapping = mapping_of(segment->start, segment->end, segment->flags);
        mapping.path = segment->start == vdso ? "[vdso]" : "";
        if (!range_at(core, segment->start))
            PV_PUSH(&mappings->list, mapping);
    }
    PV_SORT(&mappings->list, compare_mappings);
}

struct pv_file pv_core_open_mapped(const struct pv_core *core, const struct pv_mapping *mapping)
{
    return pv_file_copy(&core->images.list.items[mapping->inode - 1].file);
}

uint64_t pv_core_auxiliary(const struct pv_core *core, uint64_t type)
{
    return pv_procfs_auxiliary(pv_procfs_cursor(&core->file.auxiliary_vector), type);
}

const char *pv_core_executable(const struct pv_core *core)
{
    const struct pv_core_range *range = range_at(core, pv_core_auxiliary(core, AT_PHDR));
    return range ? core->images.list.items[range->path].path : "";
}

/* The kernel puts the platform's name below the arguments, with zeros between. */
static bool find_first_argument(struct pv_cursor *top)
{
    struct pv_cursor platform;
    uint8_t byte = 0;
    if (!pv_cursor_until(top, '\0', &platform))
        return false;
    while (PV_CURSOR_GET_AT(*top, 0, &byte) && byte == 0)
        pv_cursor_skip(top, 1);
    return byte != 0;
}

/* Finds argc, which lies just before argv[0], by searching down the stack for the pointer to the
 * first argument. */
static uint64_t count_arguments(const struct pv_core *core, pv_address below, pv_address first)
{
    uint64_t words[2];
    for (size_t distance = sizeof(words); distance < STACK_TOP_SIZE; distance += sizeof(*words))
        if (pv_core_read(core, (below & -sizeof(*words)) - distance, words, sizeof(words)) ==
                sizeof(words) &&
            words[1] == first)
            return words[0];
    return 0;
}

void pv_core_arguments(const struct pv_core *core, struct pv_text *text)
{
    uint8_t bytes[STACK_TOP_SIZE];
    pv_address platform = pv_core_auxiliary(core, AT_PLATFORM);
    size_t size = pv_core_read(core, platform, bytes, sizeof(bytes));
    struct pv_cursor top = pv_cursor_over(bytes, size), argument;
    uint64_t count =
        find_first_argument(&top) ? count_arguments(core, platform, platform + size - top.left) : 0;
    pv_text_cut(text, 0);
    if (count == 0 || count > size)
        pv_text_add(text, pv_text_string(&core->file.arguments));
    for (; count && count <= size && pv_cursor_until(&top, '\0', &argument); count--) {
        pv_text_add_bytes(text, argument.next, argument.left);
        pv_text_add_bytes(text, "", 1);
    }
}
