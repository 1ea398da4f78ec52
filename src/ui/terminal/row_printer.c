#include "ui/terminal/row_printer.h"

#include <langinfo.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>

#include "base/alloc.h"
#include "ui/terminal/terminal.h"

void pv_row_printer_init(struct pv_row_printer *rows, FILE *out)
{
    *rows = (struct pv_row_printer){.out = out, .columns = SIZE_MAX};
    if (!isatty(fileno(out)))
        return;
    setlocale(LC_CTYPE, "");
    rows->is_terminal = true;
    rows->has_colour = pv_terminal_has_colour(out);
    rows->can_draw = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    rows->columns = pv_terminal_columns(out);
}

void pv_row_printer_release(struct pv_row_printer *rows)
{
    pv_text_release(&rows->text);
}

/* Moves past a character of valid UTF-8. One that the locale does not know may be wide. */
static size_t take_width(const char **text)
{
    const char *start = (*text)++;
    if ((unsigned char)*start < 0x80)
        return 1;
    while ((**text & 0xc0) == 0x80)
        (*text)++;
    wchar_t character = 0;
    size_t size = (size_t)(*text - start);
    int width = mbrtowc(&character, start, size, &(mbstate_t){0}) == size ? wcwidth(character) : -1;
    return width < 0 ? 2 : (size_t)width;
}

const char *pv_row_printer_tail(const char *text, size_t columns)
{
    size_t width = 0;
    for (const char *next = text; *next;)
        width += take_width(&next);
    while (width > columns)
        width -= take_width(&text);
    return text;
}

const char *pv_row_printer_ellipsis(const struct pv_row_printer *rows)
{
    return rows->can_draw ? "…" : "~";
}

/* The last column is kept for the ellipsis. */
size_t pv_row_printer_room(const struct pv_row_printer *rows)
{
    return rows->columns - PV_MIN(rows->columns, rows->used + 1);
}

static PV_PRINTF(2, 0) void set_text(struct pv_row_printer *rows, const char *format,
                                     va_list arguments)
{
    PV_AUTO_FREE char *raw = pv_vsprintf(format, arguments);
    pv_text_cut(&rows->text, 0);
    pv_text_add_escaped(&rows->text, raw, PV_ESCAPE_TERMINAL);
}

static void cut_to_fit(struct pv_row_printer *rows)
{
    const char *text = pv_text_string(&rows->text);
    for (const char *next = text; *next;) {
        size_t length = (size_t)(next - text), width = take_width(&next);
        if (width > pv_row_printer_room(rows)) {
            pv_text_cut(&rows->text, length);
            if (rows->used < rows->columns)
                pv_text_add(&rows->text, pv_row_printer_ellipsis(rows));
            rows->used = rows->columns;
            return;
        }
        rows->used += width;
    }
}

static void put_text(struct pv_row_printer *rows, const char *sgr)
{
    const char *text = pv_text_string(&rows->text);
    size_t length = pv_text_length(&rows->text);
    while (length && text[length - 1] == ' ')
        length--;
    if (length) {
        bool is_inked = rows->has_colour && *sgr;
        fprintf(rows->out, "%*s", (int)rows->withheld, "");
        if (is_inked)
            fprintf(rows->out, "\x1b[%sm", sgr);
        fwrite(text, 1, length, rows->out);
        fputs(is_inked ? "\x1b[m" : "", rows->out);
        rows->withheld = 0;
    }
    rows->withheld += pv_text_length(&rows->text) - length;
}

void pv_row_printer_printf(struct pv_row_printer *rows, const char *sgr, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_text(rows, format, arguments);
    va_end(arguments);
    if (rows->is_terminal)
        cut_to_fit(rows);
    put_text(rows, sgr);
}

void pv_row_printer_end_row(struct pv_row_printer *rows)
{
    fputc('\n', rows->out);
    rows->used = rows->withheld = 0;
}

void pv_row_printer_say(struct pv_row_printer *rows, const char *sgr, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_text(rows, format, arguments);
    va_end(arguments);
    put_text(rows, sgr);
    pv_row_printer_end_row(rows);
}
