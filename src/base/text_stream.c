#include "base/text_stream.h"

#include "base/alloc.h"

static ssize_t take_bytes(void *text, const char *bytes, size_t size)
{
    pv_text_add_bytes(text, bytes, size);
    return (ssize_t)size;
}

FILE *pv_text_stream_open(struct pv_text *text)
{
    FILE *stream = fopencookie(text, "w", (cookie_io_functions_t){.write = take_bytes});
    if (!stream)
        pv_out_of_memory();
    return stream;
}
