/* Recordings. An input is a command, then the records of each chunk, which are packed here so that
 * the checksums hold. They are of version 1, unless the first byte is "2". One with the signature
 * is taken for a whole file. */
#include <zlib.h>

#include "format/recording/chunks.h"
#include "profile_file.h"

static void start_version_1(struct pv_chunk_writer *writer, FILE *out)
{
    static const unsigned char header[16] = "\x89pitviper\r\n\x1a\1\0\0";
    fwrite(header, sizeof(header), 1, out);
    writer->checksum = (uint32_t)crc32(0, header, sizeof(header));
    writer->zstd = ZSTD_createCCtx();
}

bool fuzz_one(struct pv_cursor input)
{
    struct fuzz_command command = fuzz_take_command(&input);
    if (pv_chunks_recognise(input))
        return fuzz_profile_file(command, input);
    PV_AUTO_FREE char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    PV_AUTO(pv_chunk_writer) writer = {0};
    if (!pv_cursor_literal(&input, "2"))
        start_version_1(&writer, out);
    while (input.left) {
        struct pv_cursor records = fuzz_part(&input);
        PV_AUTO(pv_text) content = {0};
        pv_text_add_bytes(&content, records.next, records.left);
        pv_chunk_write(&writer, out, &content);
    }
    fclose(out);
    return fuzz_profile_file(command, pv_cursor_over(bytes, size));
}
