#include "format/recording/chunks.h"

#include <endian.h>
#include <zlib.h>

#include "base/alloc.h"
#include "format/recording/records.h"

/* As in PNG, it is no text, and a transfer that changes line ends changes it too. */
#define SIGNATURE "\x89pitviper\r\n\x1a"

struct header {
    char signature[sizeof(SIGNATURE) - 1];
    uint32_t version;
};

struct chunk_head {
    uint32_t size, checksum;
};

/* It runs on from chunk to chunk, so that one which is missing or out of place is noticed. */
static uint32_t checksum_after(uint32_t checksum, const void *bytes, size_t size)
{
    return (uint32_t)crc32_z(checksum, bytes, size);
}

static void write_header(struct pv_chunk_writer *writer, FILE *out)
{
    struct header header = {.version = htole32(PV_RECORDING_VERSION)};
    memcpy(header.signature, SIGNATURE, sizeof(header.signature));
    fwrite(&header, sizeof(header), 1, out);
    writer->checksum = checksum_after(0, &header, sizeof(header));
    writer->zstd = ZSTD_createCCtx();
}

void pv_chunk_write(struct pv_chunk_writer *writer, FILE *out, const struct pv_text *content)
{
    if (!writer->zstd)
        write_header(writer, out);
    size_t room = ZSTD_compressBound(pv_text_length(content));
    char *packed = PV_RESERVE(&writer->packed.bytes, room);
    size_t size = writer->zstd
                      ? ZSTD_compressCCtx(writer->zstd, packed, room, pv_text_string(content),
                                          pv_text_length(content), ZSTD_CLEVEL_DEFAULT)
                      : 0;
    if (size == 0 || ZSTD_isError(size))
        pv_out_of_memory();
    writer->checksum = checksum_after(writer->checksum, packed, size);
    struct chunk_head head = {htole32((uint32_t)size), htole32(writer->checksum)};
    fwrite(&head, sizeof(head), 1, out);
    fwrite(packed, 1, size, out);
}

void pv_chunk_writer_release(struct pv_chunk_writer *writer)
{
    ZSTD_freeCCtx(writer->zstd);
    pv_text_release(&writer->packed);
}

bool pv_chunks_recognise(struct pv_cursor start)
{
    return start.left && memcmp(start.next, SIGNATURE, PV_MIN(start.left, strlen(SIGNATURE))) == 0;
}

struct pv_error *pv_chunk_reader_open(struct pv_chunk_reader *reader, struct pv_input *input)
{
    struct header header;
    struct pv_cursor bytes = pv_input_read(input, sizeof(header));
    if (!PV_CURSOR_GET(&bytes, &header))
        return pv_error_new(PV_MALFORMED, "it is cut short within its header, and has no samples");
    if (le32toh(header.version) > PV_RECORDING_VERSION)
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED,
                                            "its format is version %u, and pitviper " PV_VERSION
                                            " reads up to version %d",
                                            le32toh(header.version), PV_RECORDING_VERSION),
                               "open it with a newer pitviper");
    *reader = (struct pv_chunk_reader){
        .input = input,
        .version = le32toh(header.version),
        .zstd = ZSTD_createDCtx(),
        .checksum = checksum_after(0, &header, sizeof(header)),
        .offset = sizeof(header),
    };
    return reader->zstd ? NULL : pv_error_new(PV_FAILED, "zstd could not start");
}

static bool expand(struct pv_chunk_reader *reader, struct pv_cursor packed,
                   struct pv_cursor *content)
{
    /* zstd's values for an unknown size and for an error are past the limit too. */
    unsigned long long size = ZSTD_getFrameContentSize(packed.next, packed.left);
    if (size > PV_LARGEST_CHUNK)
        return false;
    char *bytes = PV_RESERVE(&reader->content.bytes, size + 1);
    *content = pv_cursor_over(bytes, size);
    return ZSTD_decompressDCtx(reader->zstd, bytes, size, packed.next, packed.left) == size;
}

enum pv_chunk_outcome pv_chunk_read(struct pv_chunk_reader *reader, struct pv_cursor *content)
{
    struct chunk_head head;
    struct pv_cursor bytes = pv_input_read(reader->input, sizeof(head));
    if (!PV_CURSOR_GET(&bytes, &head))
        return PV_CHUNK_MISSING;
    size_t size = le32toh(head.size);
    if (size > PV_LARGEST_CHUNK)
        return PV_CHUNK_DAMAGED;
    bytes = pv_input_read(reader->input, size);
    if (bytes.left < size)
        return PV_CHUNK_MISSING;
    reader->checksum = checksum_after(reader->checksum, bytes.next, size);
    if (reader->checksum != le32toh(head.checksum) || !expand(reader, bytes, content))
        return PV_CHUNK_DAMAGED;
    reader->offset += sizeof(head) + size;
    reader->expanded_size += content->left;
    return PV_CHUNK_READ;
}

void pv_chunk_reader_release(struct pv_chunk_reader *reader)
{
    ZSTD_freeDCtx(reader->zstd);
    pv_text_release(&reader->content);
}
