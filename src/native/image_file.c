/* What only an image's file can tell: its sections, and symbols that it does not export. */
#include <gelf.h>
#include <string.h>

#include "native/image.h"
#include "target/files.h"

enum {
    SECTION_LIMIT = 4096,
    /* A table is read whole. An executable with a larger one falls back on the other ways. */
    TABLE_SIZE_LIMIT = 8 << 20,
};

struct image_file {
    int fd;
    Elf *elf;
};

static void image_file_release(struct image_file *file)
{
    elf_end(file->elf);
    pv_close_at(&file->fd);
}

static struct image_file open_file(const struct pv_image *image)
{
    struct image_file file = {.fd = pv_files_open_mapped(image->process, image->first)};
    elf_version(EV_CURRENT);
    if (file.fd >= 0)
        file.elf = elf_begin(file.fd, ELF_C_READ, NULL);
    return file;
}

static bool string_is(Elf *elf, size_t table, size_t offset, const char *name)
{
    GElf_Shdr header;
    if (!gelf_getshdr(elf_getscn(elf, table), &header) || header.sh_size > TABLE_SIZE_LIMIT ||
        (header.sh_flags & SHF_COMPRESSED))
        return false;
    const char *string = elf_strptr(elf, table, offset);
    return string && strcmp(string, name) == 0;
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    Elf_Scn *section = NULL;
    for (int i = 0; i < SECTION_LIMIT && (section = elf_nextscn(elf, section)); i++)
        if (gelf_getshdr(section, header) && string_is(elf, names, header->sh_name, name))
            return section;
    return NULL;
}

pv_address pv_image_section(const struct pv_image *image, const char *name)
{
    PV_AUTO(image_file) file = open_file(image);
    GElf_Shdr header;
    return find_section(file.elf, name, &header) ? image->bias + header.sh_addr : 0;
}

pv_address pv_image_static_symbol(const struct pv_image *image, const char *name)
{
    PV_AUTO(image_file) file = open_file(image);
    GElf_Shdr header;
    Elf_Scn *section = find_section(file.elf, ".symtab", &header);
    if (!section || header.sh_size > TABLE_SIZE_LIMIT)
        return 0;
    Elf_Data *table = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; table && gelf_getsym(table, i, &symbol); i++)
        if (symbol.st_shndx != SHN_UNDEF &&
            string_is(file.elf, header.sh_link, symbol.st_name, name))
            return image->bias + symbol.st_value;
    return 0;
}
