#include "native/elf/elf_file.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/cursor.h"

/* Each is far above what linkers make. */
enum {
    SEGMENT_LIMIT = 64,
    SECTION_LIMIT = 4096,
    SECTION_NAMES_LIMIT = 256 << 10,
    NOTES_LIMIT = 2048,
};

static size_t read_some(const struct pv_elf *elf, uint64_t offset, void *out, size_t size)
{
    if (offset >= elf->size)
        return 0;
    if (elf->file.is_open)
        return pv_file_read(&elf->file, offset, out, size);
    size_t most = 0;
    for (size_t i = 0; i < elf->pieces.count; i++) {
        const struct pv_elf_piece *piece = &elf->pieces.items[i];
        uint64_t skipped = offset - piece->offset;
        if (skipped < piece->size && PV_MIN(size, piece->size - skipped) > most) {
            most = PV_MIN(size, piece->size - skipped);
            memcpy(out, piece->bytes + skipped, most);
        }
    }
    return most;
}

bool pv_elf_read(const struct pv_elf *elf, uint64_t offset, void *out, size_t size)
{
    return read_some(elf, offset, out, size) == size;
}

size_t pv_elf_read_at(const struct pv_elf *elf, uint64_t address, void *out, size_t size)
{
    const Elf64_Phdr *segment = pv_elf_segment_at(elf, address);
    if (!segment)
        return 0;
    uint64_t skipped = address - segment->p_vaddr;
    return read_some(elf, segment->p_offset + skipped, out,
                     PV_MIN(size, segment->p_filesz - skipped));
}

const Elf64_Phdr *pv_elf_segment(const struct pv_elf *elf, uint32_t type)
{
    for (size_t i = 0; i < elf->segments.count; i++) {
        const Elf64_Phdr *segment = &elf->segments.items[i];
        if (segment->p_type == type)
            return segment;
    }
    return NULL;
}

const Elf64_Phdr *pv_elf_segment_at(const struct pv_elf *elf, uint64_t address)
{
    for (size_t i = 0; i < elf->segments.count; i++) {
        const Elf64_Phdr *segment = &elf->segments.items[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

const Elf64_Shdr *pv_elf_section(const struct pv_elf *elf, const char *name)
{
    for (size_t i = 0; i < elf->sections.count; i++) {
        const Elf64_Shdr *section = &elf->sections.items[i];
        if (section->sh_type != SHT_NOBITS && section->sh_name < elf->section_names.count &&
            strcmp(elf->section_names.items + section->sh_name, name) == 0)
            return section;
    }
    return NULL;
}

void pv_build_id_set(struct pv_build_id *id, const void *bytes, size_t size)
{
    *id = (struct pv_build_id){0};
    if (size > PV_BUILD_ID_LIMIT)
        return;
    id->size = size;
    memcpy(id->bytes, bytes, size);
    for (size_t i = 0; i < size; i++)
        snprintf(id->text + 2 * i, 3, "%02x", id->bytes[i]);
}

static bool skip_padded(struct pv_cursor *notes, size_t size)
{
    return pv_cursor_skip(notes, (size + 3) & ~(size_t)3);
}

static void find_build_id(struct pv_elf *elf, uint64_t offset, uint64_t size, uint64_t address)
{
    uint8_t bytes[NOTES_LIMIT];
    size_t got = read_some(elf, offset, bytes, PV_MIN(size, sizeof(bytes)));
    struct pv_cursor notes = pv_cursor_over(bytes, got);
    for (Elf64_Nhdr note; !elf->build_id.size && PV_CURSOR_GET(&notes, &note);) {
        struct pv_cursor owner = notes;
        if (!skip_padded(&notes, note.n_namesz) || note.n_descsz > notes.left)
            return;
        if (note.n_type == NT_GNU_BUILD_ID && pv_cursor_literal(&owner, ELF_NOTE_GNU)) {
            pv_build_id_set(&elf->build_id, notes.next, note.n_descsz);
            elf->build_id_address = address + (got - notes.left);
        }
        if (!skip_padded(&notes, note.n_descsz))
            return;
    }
}

static void read_build_id(struct pv_elf *elf)
{
    PV_EACH (segment, &elf->segments)
        if (segment->p_type == PT_NOTE)
            find_build_id(elf, segment->p_offset, segment->p_filesz, segment->p_vaddr);
    /* A dwz file has no segments, and those of a debug file may describe the original. */
    const Elf64_Shdr *section = pv_elf_section(elf, ".note.gnu.build-id");
    if (section)
        find_build_id(elf, section->sh_offset, section->sh_size, section->sh_addr);
}

static void read_sections(struct pv_elf *elf)
{
    size_t count = elf->header.e_shnum;
    if (count > SECTION_LIMIT || elf->header.e_shstrndx >= count)
        return;
    PV_RESERVE(&elf->sections, count);
    if (!pv_elf_read(elf, elf->header.e_shoff, elf->sections.items, count * sizeof(Elf64_Shdr)))
        return;
    elf->sections.count = count;
    const Elf64_Shdr *names = &elf->sections.items[elf->header.e_shstrndx];
    size_t size = PV_MIN(names->sh_size, (uint64_t)SECTION_NAMES_LIMIT);
    PV_RESERVE(&elf->section_names, size + 1);
    elf->section_names.count = read_some(elf, names->sh_offset, elf->section_names.items, size);
    elf->section_names.items[elf->section_names.count] = '\0';
}

static bool read_segments(struct pv_elf *elf)
{
    const Elf64_Ehdr *header = &elf->header;
    if (!pv_elf_read(elf, 0, &elf->header, sizeof(elf->header)) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_phnum > SEGMENT_LIMIT)
        return false;
    PV_RESERVE(&elf->segments, header->e_phnum);
    elf->segments.count = header->e_phnum;
    return pv_elf_read(elf, header->e_phoff, elf->segments.items,
                       elf->segments.count * sizeof(Elf64_Phdr));
}

static struct pv_elf *parse(struct pv_elf *unparsed)
{
    PV_AUTO_PTR(pv_elf) elf = unparsed;
    if (!read_segments(elf))
        return NULL;
    read_sections(elf);
    read_build_id(elf);
    return PV_TAKE(elf);
}

static int64_t modified_at(const struct stat *info)
{
    return (int64_t)((uint64_t)info->st_mtim.tv_sec * PV_SECOND + info->st_mtim.tv_nsec);
}

struct pv_elf *pv_elf_open(struct pv_file file)
{
    if (!file.is_open)
        return NULL;
    struct pv_elf *elf = PV_NEW(struct pv_elf);
    elf->file = file;
    elf->size = (uint64_t)file.stat.st_size;
    elf->modified = modified_at(&file.stat);
    return parse(elf);
}

struct pv_elf *pv_elf_from_bytes(void *bytes, size_t size)
{
    struct pv_elf *elf = PV_NEW(struct pv_elf);
    elf->size = size;
    PV_PUSH(&elf->pieces, (struct pv_elf_piece){.size = size, .bytes = bytes});
    return parse(elf);
}

bool pv_elf_has_changed(const struct pv_elf *elf)
{
    struct stat info;
    if (!elf->file.is_open)
        return false;
    if (!pv_file_stat(&elf->file, &info) || (uint64_t)info.st_size != elf->size)
        return true;
    if (modified_at(&info) == elf->modified)
        return false;
    /* It may only have been touched. */
    uint8_t id[PV_BUILD_ID_LIMIT];
    size_t size = elf->build_id.size;
    return size == 0 || pv_elf_read_at(elf, elf->build_id_address, id, size) != size ||
           memcmp(id, elf->build_id.bytes, size) != 0;
}

void pv_elf_free(struct pv_elf *elf)
{
    if (!elf)
        return;
    pv_file_release(&elf->file);
    PV_EACH (piece, &elf->pieces)
        free(piece->bytes);
    PV_ARRAY_RELEASE(&elf->pieces);
    PV_ARRAY_RELEASE(&elf->segments);
    PV_ARRAY_RELEASE(&elf->sections);
    PV_ARRAY_RELEASE(&elf->section_names);
    free(elf);
}
