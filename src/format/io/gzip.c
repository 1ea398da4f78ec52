#include "format/io/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"
#include "base/text.h"

enum {
    BLOCK_SIZE = 32 * 1024,
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* zlib's way to ask for gzip's header and trailer */
    MEMORY_LEVEL = 8,                  /* zlib's default */
};

struct compressor {
    z_stream stream;
    FILE *out;
};

static void drain(struct compressor *compressor, int flush)
{
    z_stream *stream = &compressor->stream;
    Bytef block[BLOCK_SIZE];
    do {
        stream->next_out = block;
        stream->avail_out = sizeof(block);
        deflate(stream, flush);
        fwrite(block, 1, sizeof(block) - stream->avail_out, compressor->out);
    } while (stream->avail_out == 0);
}

static ssize_t take_bytes(void *cookie, const char *bytes, size_t size)
{
    struct compressor *compressor = cookie;
    for (size_t done = 0; done < size; done += BLOCK_SIZE) {
        compressor->stream.next_in = (const Bytef *)bytes + done;
        compressor->stream.avail_in = (unsigned)PV_MIN(size - done, (size_t)BLOCK_SIZE);
        drain(compressor, Z_NO_FLUSH);
    }
    return (ssize_t)size;
}

void pv_gzip_write(FILE *out, const struct pv_producer *producer)
{
    struct compressor compressor = {.out = out};
    FILE *plain = fopencookie(&compressor, "w", (cookie_io_functions_t){.write = take_bytes});
    if (!plain || deflateInit2(&compressor.stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                               GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        pv_out_of_memory();
    producer->write(plain, producer->context);
    fclose(plain);
    drain(&compressor, Z_FINISH);
    deflateEnd(&compressor.stream);
}

void pv_gzip_append(struct pv_text *bytes, const struct pv_producer *producer)
{
    FILE *out = pv_text_stream_open(bytes);
    pv_gzip_write(out, producer);
    fclose(out);
}
