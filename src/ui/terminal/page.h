/* Lines of styled text, which can be drawn on a screen or printed without their styles. */
#pragma once

#include "base/text.h"

enum pv_style {
    PV_STYLE_PLAIN,
    PV_STYLE_STRONG,
    PV_STYLE_FAINT,
    PV_STYLE_ACCENT,
    PV_STYLE_WARNING,
    PV_STYLE_BAR,
    PV_STYLE_CHOSEN,
    PV_STYLE_COUNT,
};

/* All zeros is an empty page. Each line ends with a newline, whose style fills the rest of it. */
struct pv_page {
    struct pv_text text;      /* valid UTF-8, with no other controls */
    PV_ARRAY(uint8_t) styles; /* one for each byte */
    unsigned lines;
};

/* The result is escaped, so the arguments may be anyone's text. */
PV_PRINTF(3, 4)
void pv_page_printf(struct pv_page *page, enum pv_style style, const char *format, ...);
void pv_page_end_line(struct pv_page *page, enum pv_style style);

void pv_page_release(struct pv_page *page);
