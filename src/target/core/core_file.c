#include "target/core/core_file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/procfs.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "target/ptrace/stopped.h"

enum {
    SEGMENT_LIMIT = 1 << 20, /* 16 times the kernel's default limit on mappings */
    THREAD_LIMIT = 1 << 17,
    NOTE_LIMIT = 1 << 21, /* a thread has a handful */
    NOTE_SIZE_LIMIT = 64 << 20,
    NOTE_ALIGNMENT = 4,
};

#define PAST_ANY_OFFSET ((uint64_t)INT64_MAX)

static struct pv_error *damaged(const char *what)
{
    return pv_error_remedy(pv_error_new(PV_MALFORMED, "it is damaged: %s", what),
                           "copy the file again, or take another core");
}

struct pv_error *pv_core_file_truncation(const struct pv_core_file *file)
{
    return pv_error_remedy(
        pv_error_new(PV_MALFORMED, "it is truncated: it has %" PRIu64 " bytes of at least %" PRIu64,
                     file->size, file->full_size),
        "take another core with 'ulimit -c unlimited' and room on the disk, or copy it again");
}

/* Whether the file is long enough for this range. Also raises `full_size` to cover it. */
static bool covers(struct pv_core_file *file, uint64_t offset, uint64_t size)
{
    uint64_t end = PV_MIN(offset, PAST_ANY_OFFSET) + PV_MIN(size, PAST_ANY_OFFSET);
    file->full_size = PV_MAX(file->full_size, end);
    return end <= file->size;
}

static struct pv_error *read_at(struct pv_core_file *file, uint64_t offset, void *out, size_t size)
{
    if (!covers(file, offset, size))
        return pv_core_file_truncation(file);
    ssize_t got = pread(file->fd, out, size, (off_t)offset);
    return got == (ssize_t)size ? NULL : pv_error_errno(got < 0 ? errno : EIO, "reading failed");
}

static void parse_process(struct pv_core_file *file, struct pv_cursor note)
{
    struct elf_prpsinfo process;
    if (!PV_CURSOR_GET(&note, &process))
        return;
    file->pid = process.pr_pid;
    memcpy(file->name, process.pr_fname, sizeof(file->name) - 1);
    pv_text_cut(&file->arguments, 0);
    pv_text_add_bytes(&file->arguments, process.pr_psargs,
                      strnlen(process.pr_psargs, sizeof(process.pr_psargs)));
}

/* NT_FILE: a count and a page size, that many ranges, and then as many paths. */
static void parse_ranges(struct pv_core_file *file, struct pv_cursor note)
{
    uint64_t count, page_size, range[3];
    if (!PV_CURSOR_GET(&note, &count) || !PV_CURSOR_GET(&note, &page_size) || count > SEGMENT_LIMIT)
        return;
    struct pv_cursor paths = note, path;
    pv_address covered = 0;
    file->ranges.count = 0;
    for (bool has_paths = pv_cursor_skip(&paths, count * sizeof(range));
         has_paths && count-- && PV_CURSOR_GET(&note, &range) &&
         pv_cursor_until(&paths, '\0', &path);) {
        if (range[0] < covered || range[0] >= range[1])
            continue;
        PV_PUSH(&file->ranges,
                (struct pv_core_range){range[0], range[1], range[2] * page_size,
                                       pv_intern_add(&file->paths, path.next, path.left)});
        covered = range[1];
    }
}

static void parse_thread(struct pv_core_file *file, struct pv_cursor note)
{
    struct elf_prstatus status;
    if (file->threads.count >= THREAD_LIMIT || !PV_CURSOR_GET(&note, &status) || status.pr_pid <= 0)
        return;
    if (file->threads.count == 0)
        file->signal = status.pr_cursig;
    struct user_regs_struct saved;
    memcpy(&saved, status.pr_reg, sizeof(saved));
    struct pv_core_thread thread = {status.pr_pid, pv_stopped_registers_from(&saved),
                                    pv_core_saved_syscall(&saved)};
    PV_PUSH(&file->threads, thread);
}

static void keep_auxiliary_vector(struct pv_core_file *file, struct pv_cursor note)
{
    pv_text_cut(&file->auxiliary_vector, 0);
    pv_text_add_bytes(&file->auxiliary_vector, note.next, note.left);
}

static const struct {
    uint32_t type;
    void (*parse)(struct pv_core_file *file, struct pv_cursor note);
} note_kinds[] = {
    {NT_PRSTATUS, parse_thread},
    {NT_PRPSINFO, parse_process},
    {NT_AUXV, keep_auxiliary_vector},
    {NT_FILE, parse_ranges},
};

static struct pv_error *read_note(struct pv_core_file *file, const Elf64_Nhdr *note,
                                  uint64_t offset)
{
    for (size_t i = 0; i < PV_COUNT(note_kinds); i++) {
        if (note->n_type != note_kinds[i].type || note->n_namesz != sizeof("CORE"))
            continue;
        if (note->n_descsz > NOTE_SIZE_LIMIT)
            return damaged("a note is too large");
        PV_AUTO_FREE void *bytes = pv_alloc(note->n_descsz, 1);
        PV_TRY(read_at(file, offset, bytes, note->n_descsz));
        note_kinds[i].parse(file, pv_cursor_over(bytes, note->n_descsz));
    }
    return NULL;
}

static uint64_t padded(uint32_t size)
{
    return ((uint64_t)size + NOTE_ALIGNMENT - 1) / NOTE_ALIGNMENT * NOTE_ALIGNMENT;
}

static struct pv_error *read_notes(struct pv_core_file *file, const Elf64_Phdr *segment)
{
    if (!covers(file, segment->p_offset, segment->p_filesz))
        return pv_core_file_truncation(file);
    uint64_t offset = segment->p_offset, end = offset + segment->p_filesz;
    for (int count = 0; offset + sizeof(Elf64_Nhdr) <= end; count++) {
        Elf64_Nhdr note = {0};
        PV_TRY(read_at(file, offset, &note, sizeof(note)));
        offset += sizeof(note) + padded(note.n_namesz);
        if (count == NOTE_LIMIT || offset + note.n_descsz > end)
            return damaged("its notes do not add up");
        PV_TRY(read_note(file, &note, offset));
        offset += padded(note.n_descsz);
    }
    return NULL;
}

static void add_segment(struct pv_core_file *file, const Elf64_Phdr *header)
{
    struct pv_core_segment segment = {header->p_vaddr, header->p_vaddr + header->p_memsz,
                                      header->p_offset, PV_MIN(header->p_filesz, header->p_memsz),
                                      header->p_flags};
    size_t count = file->segments.count;
    if (segment.start >= segment.end || segment.offset > PAST_ANY_OFFSET ||
        (count && segment.start < file->segments.items[count - 1].end))
        return;
    if (segment.saved)
        covers(file, segment.offset, segment.saved);
    PV_PUSH(&file->segments, segment);
}

static struct pv_error *read_segments(struct pv_core_file *file, const Elf64_Ehdr *header)
{
    /* A count that does not fit in the header is kept in the first section's. */
    Elf64_Shdr first = {.sh_info = header->e_phnum};
    if (header->e_phnum == PN_XNUM)
        PV_TRY(read_at(file, header->e_shoff, &first, sizeof(first)));
    if (first.sh_info > SEGMENT_LIMIT)
        return damaged("it has too many segments");
    PV_AUTO_FREE Elf64_Phdr *segments = pv_alloc(first.sh_info, sizeof(*segments));
    PV_TRY(read_at(file, header->e_phoff, segments, first.sh_info * sizeof(*segments)));
    const Elf64_Phdr *notes = NULL;
    for (size_t i = 0; i < first.sh_info; i++) {
        if (segments[i].p_type == PT_LOAD)
            add_segment(file, &segments[i]);
        else if (segments[i].p_type == PT_NOTE && !notes)
            notes = &segments[i];
    }
    return notes ? read_notes(file, notes) : NULL;
}

static struct pv_error *read_header(struct pv_core_file *file, Elf64_Ehdr *header)
{
    if (pread(file->fd, header, sizeof(*header), 0) < 0)
        return pv_error_errno(errno, "reading failed");
    bool is_elf = memcmp(header->e_ident, ELFMAG, SELFMAG) == 0;
    if ((is_elf || file->size == 0) && !covers(file, 0, sizeof(*header)))
        return pv_core_file_truncation(file);
    if (!is_elf || header->e_type != ET_CORE)
        return pv_error_remedy(pv_error_new(PV_MALFORMED, "it is not a core file"),
                               "one that was compressed or packed must be unpacked first, as by "
                               "'coredumpctl dump -o FILE' or apport-unpack");
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != pv_core_machine)
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED, "it is of another kind of CPU"),
                               "pitviper reads 64-bit programs of the CPU that it runs on");
    return NULL;
}

struct pv_error *pv_core_file_open(struct pv_core_file *file, const char *path)
{
    *file = (struct pv_core_file){.fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    struct stat info;
    if (file->fd < 0 || fstat(file->fd, &info) != 0)
        return pv_error_remedy(pv_error_errno(errno, "opening failed"), "check the path");
    if (!S_ISREG(info.st_mode))
        return pv_error_remedy(pv_error_new(PV_MALFORMED, "it is not a regular file"),
                               "save the core in a file first");
    file->size = file->full_size = (uint64_t)info.st_size;
    Elf64_Ehdr header = {0};
    PV_TRY(read_header(file, &header));
    PV_TRY(read_segments(file, &header));
    if (file->threads.count == 0 || file->pid <= 0 || file->ranges.count == 0)
        return damaged("it lacks the notes on its process, threads or mapped files");
    return NULL;
}

const struct pv_core_segment *pv_core_file_segment(const struct pv_core_file *file,
                                                   pv_address address)
{
    size_t count = PV_COUNT_UP_TO(&file->segments, start, address);
    return count && address < file->segments.items[count - 1].end ? &file->segments.items[count - 1]
                                                                  : NULL;
}

size_t pv_core_file_read(const struct pv_core_file *file, pv_address address, void *out,
                         size_t size)
{
    const struct pv_core_segment *segment = pv_core_file_segment(file, address);
    if (!segment || address - segment->start >= segment->saved)
        return 0;
    uint64_t skipped = address - segment->start;
    ssize_t got = pread(file->fd, out, PV_MIN(size, segment->saved - skipped),
                        (off_t)(segment->offset + skipped));
    return got < 0 ? 0 : (size_t)got;
}

void pv_core_file_release(struct pv_core_file *file)
{
    pv_close_at(&file->fd);
    pv_text_release(&file->arguments);
    pv_text_release(&file->auxiliary_vector);
    PV_ARRAY_RELEASE(&file->segments);
    PV_ARRAY_RELEASE(&file->ranges);
    PV_ARRAY_RELEASE(&file->threads);
    pv_intern_release(&file->paths);
}
