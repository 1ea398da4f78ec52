/* Reads the contents of an ELF section, and decompresses it if it is compressed with zlib or
 * zstd. */
#pragma once

#include "native/elf/elf_file.h"

/* Its decompressed size, as the file declares it. 0 for NULL, and for a size that is
 * implausible. */
uint64_t pv_elf_section_size(const struct pv_elf *elf, const Elf64_Shdr *section);

/* `size` must be what the call above gave. */
PV_MUST_CHECK bool pv_elf_section_read(const struct pv_elf *elf, const Elf64_Shdr *section,
                                       void *out, size_t size);

/* A copy to free, with a NUL after it; or NULL if it is missing, damaged or past the limit. */
void *pv_elf_section_load(const struct pv_elf *elf, const char *name, size_t limit, size_t *size);

/* The small ELF file of symbols in .gnu_debugdata (MiniDebugInfo), or NULL. */
struct pv_elf *pv_elf_open_embedded(const struct pv_elf *elf);
