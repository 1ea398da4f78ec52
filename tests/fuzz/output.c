#include "output.h"

#include <jansson.h>

FILE *fuzz_output_open(struct fuzz_output *output)
{
    *output = (struct fuzz_output){0};
    output->stream = open_memstream(&output->bytes, &output->size);
    FUZZ_CHECK(output->stream);
    return output->stream;
}

struct pv_cursor fuzz_output_so_far(struct fuzz_output *output)
{
    FUZZ_CHECK(fflush(output->stream) == 0);
    return pv_cursor_over(output->bytes, output->size);
}

void fuzz_output_release(struct fuzz_output *output)
{
    fclose(output->stream);
    free(output->bytes);
}

void fuzz_check_json(struct fuzz_output *output)
{
    struct pv_cursor text = fuzz_output_so_far(output);
    json_error_t error;
    json_auto_t *value =
        json_loadb((const char *)text.next, text.left, JSON_DECODE_INT_AS_REAL, &error);
    if (!value)
        fuzz_fail(__FILE__, __LINE__, error.text);
}

void fuzz_check_plain(struct fuzz_output *output)
{
    struct pv_cursor text = fuzz_output_so_far(output);
    for (size_t i = 0; i < text.left; i++)
        FUZZ_CHECK(text.next[i] >= ' ' || text.next[i] == '\n' || text.next[i] == '\t');
}
