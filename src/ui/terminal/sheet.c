#include "ui/terminal/sheet.h"

#include <langinfo.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>

#include "base/alloc.h"
#include "ui/terminal/terminal.h"

void pv_sheet_init(struct pv_sheet *sheet, FILE *out)
{
    *sheet = (struct pv_sheet){.out = out, .columns = SIZE_MAX};
    if (!isatty(fileno(out)))
        return;
    setlocale(LC_CTYPE, "");
    sheet->is_terminal = true;
    sheet->has_colour = pv_terminal_has_colour(out);
    sheet->can_draw = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    sheet->columns = pv_terminal_columns(out);
}

void pv_sheet_release(struct pv_sheet *sheet)
{
    pv_text_release(&sheet->text);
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

const char *pv_sheet_tail(const char *text, size_t columns)
{
    size_t width = 0;
    for (const char *next = text; *next;)
        width += take_width(&next);
    while (width > columns)
        width -= take_width(&text);
    return text;
}

const char *pv_sheet_ellipsis(const struct pv_sheet *sheet)
{
    return sheet->can_draw ? "…" : "~";
}

/* The last column is kept for the ellipsis. */
size_t pv_sheet_room(const struct pv_sheet *sheet)
{
    return sheet->columns - PV_MIN(sheet->columns, sheet->used + 1);
}

static PV_PRINTF(2, 0) void set_text(struct pv_sheet *sheet, const char *format, va_list arguments)
{
    PV_AUTO_FREE char *raw = pv_vsprintf(format, arguments);
    pv_text_cut(&sheet->text, 0);
    pv_text_add_escaped(&sheet->text, raw, PV_ESCAPE_TERMINAL);
}

static void cut_to_fit(struct pv_sheet *sheet)
{
    const char *text = pv_text_string(&sheet->text);
    for (const char *next = text; *next;) {
        size_t length = (size_t)(next - text), width = take_width(&next);
        if (width > pv_sheet_room(sheet)) {
            pv_text_cut(&sheet->text, length);
            if (sheet->used < sheet->columns)
                pv_text_add(&sheet->text, pv_sheet_ellipsis(sheet));
            sheet->used = sheet->columns;
            return;
        }
        sheet->used += width;
    }
}

static void put_text(struct pv_sheet *sheet, const char *ink)
{
    const char *text = pv_text_string(&sheet->text);
    size_t length = pv_text_length(&sheet->text);
    while (length && text[length - 1] == ' ')
        length--;
    if (length) {
        bool is_inked = sheet->has_colour && *ink;
        fprintf(sheet->out, "%*s", (int)sheet->withheld, "");
        if (is_inked)
            fprintf(sheet->out, "\x1b[%sm", ink);
        fwrite(text, 1, length, sheet->out);
        fputs(is_inked ? "\x1b[m" : "", sheet->out);
        sheet->withheld = 0;
    }
    sheet->withheld += pv_text_length(&sheet->text) - length;
}

void pv_sheet_printf(struct pv_sheet *sheet, const char *ink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_text(sheet, format, arguments);
    va_end(arguments);
    if (sheet->is_terminal)
        cut_to_fit(sheet);
    put_text(sheet, ink);
}

void pv_sheet_end_row(struct pv_sheet *sheet)
{
    fputc('\n', sheet->out);
    sheet->used = sheet->withheld = 0;
}

void pv_sheet_say(struct pv_sheet *sheet, const char *ink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_text(sheet, format, arguments);
    va_end(arguments);
    put_text(sheet, ink);
    pv_sheet_end_row(sheet);
}
