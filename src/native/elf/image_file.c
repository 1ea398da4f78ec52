/* What only an image's file can tell: its sections, and symbols that it does not export. */
#include "base/alloc.h"
#include "native/elf/image.h"
#include "native/elf/symbols.h"
#include "target/fs/files.h"

enum {
    /* A table is read whole. An executable with a larger one falls back on the other ways. */
    TABLE_SIZE_LIMIT = 8 << 20
};

pv_address pv_image_section(const struct pv_image *image, const char *name)
{
    PV_AUTO_PTR(pv_elf) elf = pv_elf_open(pv_files_open_mapped(image->process, image->first));
    const Elf64_Shdr *section = elf ? pv_elf_section(elf, name) : NULL;
    return section ? image->bias + section->sh_addr : 0;
}

/* With a NUL after it. NULL if it is too large or unreadable. */
static void *load(const struct pv_elf *elf, uint64_t offset, uint64_t size)
{
    PV_AUTO_FREE void *bytes = size <= TABLE_SIZE_LIMIT ? pv_alloc(size + 1, 1) : NULL;
    return bytes && pv_elf_read(elf, offset, bytes, size) ? PV_TAKE(bytes) : NULL;
}

pv_address pv_image_static_symbol(const struct pv_image *image, const char *name)
{
    PV_AUTO_PTR(pv_elf) elf = pv_elf_open(pv_files_open_mapped(image->process, image->first));
    struct pv_symbol_table table = pv_symbol_table_full(elf);
    if (table.count == 0)
        return 0;
    PV_AUTO_FREE Elf64_Sym *symbols = load(elf, table.offset, table.count * sizeof(*symbols));
    PV_AUTO_FREE char *names = symbols ? load(elf, table.strings, table.strings_size) : NULL;
    for (size_t i = 0; names && i < table.count; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && symbols[i].st_name < table.strings_size &&
            strcmp(names + symbols[i].st_name, name) == 0)
            return image->bias + symbols[i].st_value;
    return 0;
}
