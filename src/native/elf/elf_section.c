#include "native/elf/elf_section.h"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "base/alloc.h"

enum {
    CHUNK_SIZE = 32 << 10,
    COMPRESSED_BY_ZSTD = 2,     /* ELFCOMPRESS_ZSTD, which glibc has only since 2.37 */
    EXPANSION_LIMIT = 1024,     /* about what zlib reaches on zeros */
    EMBEDDED_LIMIT = 64 << 20,  /* a million symbols */
    XZ_MEMORY_LIMIT = 80 << 20, /* xz -9 asks for 65 MB */
};

/* Compressed bytes, read a chunk at a time so that they are never in memory whole. */
struct packed {
    const struct pv_elf *elf;
    uint64_t offset, left;
    uint8_t chunk[CHUNK_SIZE];
};

static size_t next_chunk(struct packed *packed)
{
    size_t size = PV_MIN(packed->left, sizeof(packed->chunk));
    if (!pv_elf_read(packed->elf, packed->offset, packed->chunk, size))
        return 0;
    packed->offset += size;
    packed->left -= size;
    return size;
}

static bool expand_zlib(struct packed *packed, void *out, size_t size)
{
    z_stream stream = {.next_out = out, .avail_out = (uInt)size};
    int status = inflateInit(&stream);
    while (status == Z_OK) {
        if (stream.avail_in == 0) {
            stream.next_in = packed->chunk;
            stream.avail_in = (uInt)next_chunk(packed);
        }
        status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END && stream.total_out == size;
}

static bool expand_zstd(struct packed *packed, void *out, size_t size)
{
    ZSTD_DStream *stream = ZSTD_createDStream();
    ZSTD_outBuffer output = {out, size, 0};
    ZSTD_inBuffer input = {packed->chunk, 0, 0};
    while (stream && output.pos < size) {
        if (input.pos == input.size)
            input = (ZSTD_inBuffer){packed->chunk, next_chunk(packed), 0};
        size_t before = input.pos + output.pos;
        if (ZSTD_isError(ZSTD_decompressStream(stream, &output, &input)) ||
            input.pos + output.pos == before)
            break;
    }
    ZSTD_freeDStream(stream);
    return output.pos == size;
}

static bool read_compression(const struct pv_elf *elf, const Elf64_Shdr *section, Elf64_Chdr *out)
{
    return section->sh_size >= sizeof(*out) &&
           pv_elf_read(elf, section->sh_offset, out, sizeof(*out)) &&
           out->ch_size / EXPANSION_LIMIT <= section->sh_size;
}

uint64_t pv_elf_section_size(const struct pv_elf *elf, const Elf64_Shdr *section)
{
    if (!section || section->sh_size > elf->size)
        return 0;
    if (!(section->sh_flags & SHF_COMPRESSED))
        return section->sh_size;
    Elf64_Chdr header;
    return read_compression(elf, section, &header) ? header.ch_size : 0;
}

bool pv_elf_section_read(const struct pv_elf *elf, const Elf64_Shdr *section, void *out,
                         size_t size)
{
    if (!(section->sh_flags & SHF_COMPRESSED))
        return pv_elf_read(elf, section->sh_offset, out, size);
    Elf64_Chdr header;
    if (!read_compression(elf, section, &header))
        return false;
    struct packed packed = {
        .elf = elf,
        .offset = section->sh_offset + sizeof(header),
        .left = PV_MIN(section->sh_size - sizeof(header), 2 * size + CHUNK_SIZE),
    };
    if (header.ch_type == ELFCOMPRESS_ZLIB)
        return expand_zlib(&packed, out, size);
    return header.ch_type == COMPRESSED_BY_ZSTD && expand_zstd(&packed, out, size);
}

void *pv_elf_section_load(const struct pv_elf *elf, const char *name, size_t limit, size_t *size)
{
    const Elf64_Shdr *section = pv_elf_section(elf, name);
    *size = pv_elf_section_size(elf, section);
    if (*size == 0 || *size > limit)
        return NULL;
    PV_AUTO_FREE void *bytes = pv_alloc(*size + 1, 1);
    return pv_elf_section_read(elf, section, bytes, *size) ? PV_TAKE(bytes) : NULL;
}

struct pv_elf *pv_elf_open_embedded(const struct pv_elf *elf)
{
    size_t size;
    PV_AUTO_FREE uint8_t *xz = pv_elf_section_load(elf, ".gnu_debugdata", EMBEDDED_LIMIT, &size);
    if (!xz)
        return NULL;
    lzma_stream stream = {.next_in = xz, .avail_in = size};
    lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);
    PV_AUTO_FREE uint8_t *bytes = NULL;
    for (size_t room = CHUNK_SIZE; status == LZMA_OK && room <= EMBEDDED_LIMIT; room *= 2) {
        bytes = pv_resize(bytes, room, 1);
        stream.next_out = bytes + stream.total_out;
        stream.avail_out = room - stream.total_out;
        status = lzma_code(&stream, LZMA_FINISH);
    }
    size = stream.total_out;
    lzma_end(&stream);
    return status == LZMA_STREAM_END ? pv_elf_from_bytes(PV_TAKE(bytes), size) : NULL;
}
