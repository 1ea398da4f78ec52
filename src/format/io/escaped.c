#include "format/io/escaped.h"

void pv_escaped_write(FILE *out, const char *string, enum pv_escape style)
{
    PV_AUTO(pv_text) text = {0};
    pv_text_add_escaped(&text, string, style);
    fputs(pv_text_string(&text), out);
}
