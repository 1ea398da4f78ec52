/* Reads an untrusted ELF file, of this machine's class and byte order.
 *
 * Nothing is mapped, so a file that shrinks gives a failed read and never SIGBUS. An open file
 * does not change, so two threads may read it at once. */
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
    struct pv_file file; /* or none, and `pieces` are all that there is */
    PV_ARRAY(struct pv_elf_piece) pieces;
    uint64_t size;
    int64_t modified;
    uint64_t copied_bias; /* of the process that it was copied from */

    Elf64_Ehdr header;
    PV_ARRAY(Elf64_Phdr) segments;
    PV_ARRAY(Elf64_Shdr) sections; /* empty if they are damaged */
    PV_ARRAY(char) section_names;
    struct pv_build_id build_id;
    uint64_t build_id_address;
};

/* Each takes over its argument, even if it gives NULL for what is not ELF. */
struct pv_elf *pv_elf_open(struct pv_file file);
struct pv_elf *pv_elf_from_bytes(void *bytes, size_t size);

/* Only the headers and build id of the file whose first byte is mapped at `header`... */
struct pv_elf *pv_elf_from_process(struct pv_process *process, pv_address header);

/* ...and then what unwinding and naming need of the rest. It has no sections. */
void pv_elf_copy_segments(struct pv_elf *elf, struct pv_process *process);

void pv_elf_free(struct pv_elf *elf);
PV_DEFINE_AUTO_PTR(pv_elf)

/* Whether the file was rewritten since it was opened. */
bool pv_elf_has_changed(const struct pv_elf *elf);

/* By offset in the file: all or nothing. */
PV_MUST_CHECK bool pv_elf_read(const struct pv_elf *elf, uint64_t offset, void *out, size_t size);

/* By address, up to the end of its segment. Returns how much that was. */
size_t pv_elf_read_at(const struct pv_elf *elf, uint64_t address, void *out, size_t size);
#define PV_ELF_GET_AT(elf, address, out)                                                           \
    (pv_elf_read_at(elf, address, out, sizeof(*(out))) == sizeof(*(out)))

/* Each gives NULL if there is none. A section without contents counts as none. */
const Elf64_Phdr *pv_elf_segment(const struct pv_elf *elf, uint32_t type);
const Elf64_Phdr *pv_elf_segment_at(const struct pv_elf *elf, uint64_t address);
const Elf64_Shdr *pv_elf_section(const struct pv_elf *elf, const char *name);

/* Leaves `id` empty if the size is past the limit. */
void pv_build_id_set(struct pv_build_id *id, const void *bytes, size_t size);
