#include "ui/terminal/page.h"

#include "base/alloc.h"

static void style_new_bytes(struct pv_page *page, enum pv_style style)
{
    while (page->styles.count < pv_text_length(&page->text))
        PV_PUSH(&page->styles, (uint8_t)style);
}

void pv_page_printf(struct pv_page *page, enum pv_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PV_AUTO_FREE char *text = pv_vsprintf(format, arguments);
    va_end(arguments);
    pv_text_add_escaped(&page->text, text, PV_ESCAPE_TERMINAL);
    style_new_bytes(page, style);
}

void pv_page_end_line(struct pv_page *page, enum pv_style style)
{
    pv_text_add(&page->text, "\n");
    style_new_bytes(page, style);
    page->lines++;
}

void pv_page_release(struct pv_page *page)
{
    pv_text_release(&page->text);
    PV_ARRAY_RELEASE(&page->styles);
}
