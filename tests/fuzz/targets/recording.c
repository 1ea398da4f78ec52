/* Recordings. An input is a command, then the records of each chunk, which are packed here so that
 * the checksums hold. One with the signature is taken for a whole file. */
#include "format/recording/chunks.h"
#include "profile_file.h"

bool fuzz_one(struct pv_cursor input)
{
    struct fuzz_command command = fuzz_take_command(&input);
    if (pv_chunks_recognise(input))
        return fuzz_profile_file(command, input);
    PV_AUTO_FREE char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    PV_AUTO(pv_chunk_writer) writer = {0};
    while (input.left) {
        struct pv_cursor records = fuzz_part(&input);
        PV_AUTO(pv_text) content = {0};
        pv_text_add_bytes(&content, records.next, records.left);
        pv_chunk_write(&writer, out, &content);
    }
    fclose(out);
    return fuzz_profile_file(command, pv_cursor_over(bytes, size));
}
