/* Reads an untrusted 64-bit little-endian ELF file, on disk or copied from a process's memory.
 *
 * It is hand-written because libelf either maps the file, which gives SIGBUS if that shrinks, or
 * keeps in memory all that it has read, and in neither case can time out. This keeps only the
 * headers, and reads the rest on demand through target/fs/file.h. Reading does not change the
 * struct, so two threads may share one. */
#pragma once

#include <elf.h>

#include "base/array.h"
#include "target/fs/file.h"
#include "target/process.h"

/* Linkers make 8 to 20 bytes, and libdw takes up to this many. */
#define PV_BUILD_ID_LIMIT 64

struct pv_build_id {
    size_t size; /* 0 if there is none */
    uint8_t bytes[PV_BUILD_ID_LIMIT];
    char text[2 * PV_BUILD_ID_LIMIT + 1];
};

/* A part of the file that is held in memory. */
struct pv_elf_piece {
    uint64_t offset;
    size_t size;
    uint8_t *bytes;
};

struct pv_elf {
    struct pv_file file; /* if it is not open, `pieces` hold the contents */
    PV_ARRAY(struct pv_elf_piece) pieces;
    uint64_t size;
    int64_t modified;
    uint64_t copied_bias; /* the load bias in the process that it was copied from */

    Elf64_Ehdr header;
    PV_ARRAY(Elf64_Phdr) segments;
    PV_ARRAY(Elf64_Shdr) sections; /* empty if they are damaged */
    PV_ARRAY(char) section_names;
    struct pv_build_id build_id;
    uint64_t build_id_address;
};

/* Both take ownership of their argument, even when they return NULL because it is not valid ELF. */
struct pv_elf *pv_elf_open(struct pv_file file);
struct pv_elf *pv_elf_from_bytes(void *bytes, size_t size);

/* For a module whose file cannot be opened: copies the headers and build id from the process, in
 * which the file's first byte is mapped at `header`. NULL if they are not valid. */
struct pv_elf *pv_elf_from_process(struct pv_process *process, pv_address header);

/* Adds to such a copy the segments that unwinding and symbolizing need, up to a limit. A copy has
 * no sections. */
void pv_elf_copy_segments(struct pv_elf *elf, struct pv_process *process);

void pv_elf_free(struct pv_elf *elf);
PV_DEFINE_AUTO_PTR(pv_elf)

/* Whether the file was rewritten since it was opened. */
bool pv_elf_has_changed(const struct pv_elf *elf);

/* Reads at an offset in the file: all or nothing. */
PV_MUST_CHECK bool pv_elf_read(const struct pv_elf *elf, uint64_t offset, void *out, size_t size);

/* Reads at a virtual address of the file, up to the end of its segment. Returns the number of
 * bytes. */
size_t pv_elf_read_at(const struct pv_elf *elf, uint64_t address, void *out, size_t size);
#define PV_ELF_GET_AT(elf, address, out)                                                           \
    (pv_elf_read_at(elf, address, out, sizeof(*(out))) == sizeof(*(out)))

/* Each gives NULL if there is none. A section without contents counts as none. */
const Elf64_Phdr *pv_elf_segment(const struct pv_elf *elf, uint32_t type);
const Elf64_Phdr *pv_elf_segment_at(const struct pv_elf *elf, uint64_t address);
const Elf64_Shdr *pv_elf_section(const struct pv_elf *elf, const char *name);

/* Leaves `id` empty if the size is past the limit. */
void pv_build_id_set(struct pv_build_id *id, const void *bytes, size_t size);
