/* A file that is read once, from start to end. One that is gzipped reads as its content.
 *
 * A call gives fewer bytes than were asked for at the end, and also after a failure, which
 * pv_input_failure() then tells. What a call gives is valid until the next. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

struct pv_input;

/* "-" is standard input. */
PV_MUST_CHECK struct pv_error *pv_input_open(const char *path, struct pv_input **result);

/* The path in quotes, or "standard input". */
const char *pv_input_name(const struct pv_input *input);

/* The next `size` bytes. Memory is taken only for those that exist. Peeking leaves them unread. */
struct pv_cursor pv_input_peek(struct pv_input *input, size_t size);
struct pv_cursor pv_input_read(struct pv_input *input, size_t size);

/* All that is left. More than `limit` bytes are a failure, and give nothing. */
struct pv_cursor pv_input_read_rest(struct pv_input *input, size_t limit);

/* The next line, without its "\n". False at the end, and after a failure, such as a line of more
 * than 16 MiB. */
bool pv_input_read_line(struct pv_input *input, struct pv_cursor *line);

/* That of the line last read, from 1. */
uint64_t pv_input_line_number(const struct pv_input *input);

/* Hands over what went wrong, or gives NULL. Its message does not name the file. */
PV_MUST_CHECK struct pv_error *pv_input_failure(struct pv_input *input);

/* Accepts NULL. */
void pv_input_free(struct pv_input *input);
PV_DEFINE_AUTO_PTR(pv_input)
