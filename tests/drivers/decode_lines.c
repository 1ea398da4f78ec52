/* Lets a test hold the line-table decoder against an interpreter's own answers.
 * For each input line "FORMAT FIRST_LINE CODE_UNITS HEX", prints the line of each code unit. */
#include <stdio.h>

#include "base/text.h"
#include "runtime/cpython/frames/lines.h"

static void answer(struct pv_cursor request)
{
    uint64_t format, first_line, units, byte;
    if (!pv_cursor_number(&request, 10, &format) || !pv_cursor_number(&request, 10, &first_line) ||
        !pv_cursor_number(&request, 10, &units))
        return;
    PV_AUTO(pv_text) bytes = {0};
    while (pv_cursor_number(&request, 16, &byte))
        pv_text_add_bytes(&bytes, &(uint8_t){(uint8_t)byte}, 1);
    PV_AUTO(pv_line_table) table = {0};
    pv_lines_decode(&table, format, pv_cursor_over(bytes.bytes.items, pv_text_length(&bytes)),
                    (int32_t)first_line);
    for (uint64_t unit = 0; unit < units; unit++)
        printf("%d ", pv_lines_find(&table, (int32_t)unit * 2));
    putchar('\n');
}

int main(void)
{
    PV_AUTO_FREE char *line = NULL;
    size_t room = 0;
    for (ssize_t length; (length = getline(&line, &room, stdin)) > 0;)
        answer(pv_cursor_over(line, (size_t)length));
    return 0;
}
