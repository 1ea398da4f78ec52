#include "format/io/escaped.h"

void pv_escaped_write(FILE *out, const char *string, enum pv_escape style)
{
    PV_AUTO(pv_text) text = {0};
    pv_text_add_escaped(&text, string, style);
    fputs(pv_text_string(&text), out);
}

void pv_put_json(FILE *out, const char *prefix, const char *string)
{
    fputs(prefix, out);
    fputc('"', out);
    pv_escaped_write(out, string, PV_ESCAPE_JSON);
    fputc('"', out);
}

void pv_put_json_or_null(FILE *out, const char *prefix, const char *string)
{
    if (*string)
        pv_put_json(out, prefix, string);
    else
        fprintf(out, "%snull", prefix);
}
