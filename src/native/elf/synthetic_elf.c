#include "native/elf/synthetic_elf.h"

#include <pthread.h>
#include <string.h>

#include "base/alloc.h"

enum {
    NAME_ROOM = 32,
    EXTRA_SECTIONS = 2, /* the null section, and that of the names */
    /* Zeros after each section end an unterminated string, and absorb a short overrun in libdw. */
    GUARD_SIZE = 32,
};

static size_t room_for(size_t size)
{
    return (size + GUARD_SIZE) & ~(size_t)7;
}

static Elf64_Ehdr header_for(uint16_t machine, size_t section_count)
{
    return (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_shoff = sizeof(Elf64_Ehdr),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = (Elf64_Half)section_count,
        .e_shstrndx = 1,
    };
}

void pv_synthetic_elf_lay_out(struct pv_synthetic_elf *synthetic, uint16_t machine,
                              struct pv_synthetic_elf_section *sections, size_t count)
{
    size_t all = count + EXTRA_SECTIONS;
    size_t names = sizeof(Elf64_Ehdr) + all * sizeof(Elf64_Shdr);
    size_t offset = names + all * NAME_ROOM;
    synthetic->size = offset;
    for (size_t i = 0; i < count; i++)
        synthetic->size += room_for(sections[i].size);
    synthetic->bytes = pv_alloc(synthetic->size, 1);

    *(Elf64_Ehdr *)synthetic->bytes = header_for(machine, all);
    Elf64_Shdr *table = (Elf64_Shdr *)(synthetic->bytes + sizeof(Elf64_Ehdr));
    table[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = names, .sh_size = all * NAME_ROOM};
    for (size_t i = 0; i < count; i++) {
        size_t name = (i + EXTRA_SECTIONS) * NAME_ROOM;
        strncpy((char *)synthetic->bytes + names + name, sections[i].name, NAME_ROOM - 1);
        table[i + EXTRA_SECTIONS] = (Elf64_Shdr){
            .sh_name = (Elf64_Word)name,
            .sh_type = SHT_PROGBITS,
            .sh_addr = sections[i].address,
            .sh_offset = offset,
            .sh_size = sections[i].size,
            .sh_addralign = 1,
        };
        sections[i].bytes = synthetic->bytes + offset;
        offset += room_for(sections[i].size);
    }
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

Elf *pv_synthetic_elf_open(struct pv_synthetic_elf *synthetic)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    synthetic->elf = elf_memory((char *)synthetic->bytes, synthetic->size);
    return synthetic->elf;
}

void pv_synthetic_elf_release(struct pv_synthetic_elf *synthetic)
{
    elf_end(synthetic->elf);
    free(synthetic->bytes);
    *synthetic = (struct pv_synthetic_elf){0};
}
