#include "format/io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/array.h"

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    PIECE_SIZE = 64 * 1024,
    LONGEST_LINE = 16 * MIB, /* 16,384 frames of a kilobyte each */
    /* Profiles shrink up to about 100 times under gzip, and a run of one byte 1,000 times. */
    MOST_EXPANSION = 400,
    FREE_EXPANSION = 256 * MIB, /* what a file of any size may expand to */
    GZIP_WRAPPER = 16,          /* added to zlib's window bits */
};

struct pv_input {
    char *name;
    int fd;
    PV_ARRAY(uint8_t) buffer;
    size_t start; /* of what is unread in it */
    bool has_ended;
    struct pv_error *failure;
    uint64_t line_number;

    bool is_gzipped, is_within_member;
    z_stream gzip;
    uint64_t packed_size, expanded_size; /* so far */
    uint8_t packed[PIECE_SIZE + 1];
};

static void fail(struct pv_input *input, struct pv_error *error)
{
    pv_error_free(input->failure);
    input->failure = error;
    input->has_ended = true;
}

static size_t read_piece(struct pv_input *input, uint8_t *piece)
{
    for (;;) {
        ssize_t size = read(input->fd, piece, PIECE_SIZE);
        if (size >= 0)
            return (size_t)size;
        if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, -1);
        } else if (errno != EINTR) {
            fail(input, pv_error_errno(errno, "reading failed"));
            return 0;
        }
    }
}

static bool has_packed_bytes(struct pv_input *input)
{
    if (input->gzip.avail_in == 0) {
        input->gzip.next_in = input->packed;
        input->gzip.avail_in = (uInt)read_piece(input, input->packed);
        input->packed_size += input->gzip.avail_in;
    }
    return input->gzip.avail_in > 0;
}

/* Several gzip members in a row are one content. */
static void inflate_some(struct pv_input *input)
{
    if (!has_packed_bytes(input) && !input->is_within_member) {
        input->has_ended = true;
        return;
    }
    int status = inflate(&input->gzip, Z_NO_FLUSH);
    input->is_within_member = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(&input->gzip);
    else if (status != Z_OK && !input->failure)
        fail(input, pv_error_new(PV_MALFORMED, "its gzip data is %s",
                                 status == Z_BUF_ERROR ? "cut short" : "damaged"));
}

static size_t inflate_piece(struct pv_input *input, uint8_t *piece)
{
    input->gzip.next_out = piece;
    input->gzip.avail_out = PIECE_SIZE;
    while (input->gzip.avail_out == PIECE_SIZE && !input->has_ended)
        inflate_some(input);
    size_t size = PIECE_SIZE - input->gzip.avail_out;
    input->expanded_size += size;
    if (input->expanded_size > PV_MAX(FREE_EXPANSION, input->packed_size * MOST_EXPANSION))
        fail(input,
             pv_error_remedy(pv_error_new(PV_MALFORMED, "it expands to more than %d times its size",
                                          MOST_EXPANSION),
                             "if you trust it, unpack it with gunzip first"));
    return size;
}

static size_t unread_size(const struct pv_input *input)
{
    return input->buffer.count - input->start;
}

static void buffer_more(struct pv_input *input)
{
    if (input->start) {
        memmove(input->buffer.items, input->buffer.items + input->start, unread_size(input));
        input->buffer.count -= input->start;
        input->start = 0;
    }
    PV_RESERVE(&input->buffer, input->buffer.count + PIECE_SIZE);
    uint8_t *piece = input->buffer.items + input->buffer.count;
    size_t size = input->is_gzipped ? inflate_piece(input, piece) : read_piece(input, piece);
    input->buffer.count += size;
    input->has_ended |= size == 0;
}

struct pv_cursor pv_input_peek(struct pv_input *input, size_t size)
{
    while (unread_size(input) < size && !input->has_ended)
        buffer_more(input);
    return pv_cursor_over(input->buffer.items + input->start, PV_MIN(size, unread_size(input)));
}

struct pv_cursor pv_input_read(struct pv_input *input, size_t size)
{
    struct pv_cursor bytes = pv_input_peek(input, size);
    input->start += bytes.left;
    return bytes;
}

static bool is_known_to_exceed(const struct pv_input *input, size_t limit)
{
    struct stat status;
    return !input->is_gzipped && fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_size - lseek(input->fd, 0, SEEK_CUR) > (off_t)limit;
}

struct pv_cursor pv_input_read_rest(struct pv_input *input, size_t limit)
{
    if (!is_known_to_exceed(input, limit) && pv_input_peek(input, limit + 1).left <= limit)
        return pv_input_read(input, limit);
    fail(input, pv_error_new(PV_MALFORMED, "it holds more than the limit of %zu %s",
                             limit < MIB ? limit / KIB : limit / MIB, limit < MIB ? "KiB" : "MiB"));
    return pv_input_read(input, 0);
}

bool pv_input_read_line(struct pv_input *input, struct pv_cursor *line)
{
    const uint8_t *end = NULL;
    for (size_t searched = 0;; buffer_more(input)) {
        end = memchr(input->buffer.items + input->start + searched, '\n',
                     unread_size(input) - searched);
        searched = unread_size(input);
        if (end || input->has_ended || searched > LONGEST_LINE)
            break;
    }
    const uint8_t *start = input->buffer.items + input->start;
    size_t length = end ? (size_t)(end - start) : unread_size(input);
    if (length > LONGEST_LINE)
        fail(input, pv_error_new(PV_MALFORMED, "line %" PRIu64 ": longer than the limit of %d MiB",
                                 input->line_number + 1, LONGEST_LINE / MIB));
    if (input->failure || (!end && length == 0))
        return false;
    *line = pv_cursor_over(start, length);
    input->start += length + (end != NULL);
    input->line_number++;
    return true;
}

/* What has been buffered turns out to be packed. It is at most a byte more than a piece. */
static void start_inflating(struct pv_input *input)
{
    input->is_gzipped = true;
    input->packed_size = input->buffer.count;
    input->gzip.next_in = memcpy(input->packed, input->buffer.items, input->buffer.count);
    input->gzip.avail_in = (uInt)input->buffer.count;
    input->buffer.count = 0;
    if (inflateInit2(&input->gzip, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
        fail(input, pv_error_new(PV_FAILED, "zlib could not start"));
}

struct pv_error *pv_input_open(const char *path, struct pv_input **result)
{
    bool is_standard = strcmp(path, "-") == 0;
    PV_AUTO_PTR(pv_input) input = PV_NEW(struct pv_input);
    input->name = is_standard ? pv_strdup("standard input") : pv_sprintf("'%s'", path);
    input->fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (input->fd < 0)
        return pv_error_errno(errno, "cannot read %s", input->name);
    struct pv_cursor start = pv_input_peek(input, 2);
    if (pv_cursor_literal(&start, "\x1f\x8b"))
        start_inflating(input);
    *result = PV_TAKE(input);
    return NULL;
}

const char *pv_input_name(const struct pv_input *input)
{
    return input->name;
}

uint64_t pv_input_line_number(const struct pv_input *input)
{
    return input->line_number;
}

struct pv_error *pv_input_failure(struct pv_input *input)
{
    return PV_TAKE(input->failure);
}

void pv_input_free(struct pv_input *input)
{
    if (!input)
        return;
    if (input->is_gzipped)
        inflateEnd(&input->gzip);
    pv_close_at(&input->fd);
    pv_error_free(input->failure);
    free(input->buffer.items);
    free(input->name);
    free(input);
}
