#include "push/credentials.h"

#include <ctype.h>
#include <strings.h>

#include "base/alloc.h"

static const char blanks[] = " \t\r";
static const char byte_order_mark[] = "\xef\xbb\xbf";
static const char name_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";

struct pv_error *pv_credentials_add_header(struct curl_slist **headers, const char *name,
                                           const char *value)
{
    for (const char *character = value; *character; character++)
        if (iscntrl((unsigned char)*character))
            return pv_error_new(PV_MALFORMED, "the value of %s has a control character", name);
    PV_AUTO_FREE char *header = pv_sprintf("%s: %s", name, value);
    *headers = curl_slist_append(*headers, header);
    if (!*headers)
        pv_out_of_memory();
    return NULL;
}

static struct pv_error *apply_line(char *line, CURL *curl, struct curl_slist **headers)
{
    for (size_t length = strlen(line); length && strchr(blanks, line[length - 1]);)
        line[--length] = '\0';
    if (!*line || *line == '#')
        return NULL;
    char *end = line + strspn(line, name_characters);
    char *colon = end + strspn(end, blanks), *gap = *colon == ':' ? colon : end;
    char separator = *gap;
    const char *rest = separator ? gap + 1 + strspn(gap + 1, blanks) : gap;
    *end = '\0';
    /* No server reads a header that is named for a scheme, so a colon after one is a slip. */
    bool is_basic = strcasecmp(line, "Basic") == 0, is_bearer = strcasecmp(line, "Bearer") == 0;
    if (!is_basic && !is_bearer && separator == ':' && *line && rest > gap + 1)
        return pv_credentials_add_header(headers, line, rest);
    if (!(is_basic ? strchr(rest, ':') != NULL : is_bearer && *rest) || !strchr(": \t", separator))
        return pv_error_new(PV_MALFORMED, "it has none of the known forms");
    if (is_basic) {
        curl_easy_setopt(curl, CURLOPT_USERPWD, rest);
        return NULL;
    }
    PV_AUTO_FREE char *value = pv_sprintf("Bearer %s", rest);
    return pv_credentials_add_header(headers, "Authorization", value);
}

struct pv_error *pv_credentials_apply(struct pv_cursor text, CURL *curl,
                                      struct curl_slist **headers)
{
    pv_cursor_literal(&text, byte_order_mark);
    struct pv_cursor line;
    for (unsigned number = 1; pv_cursor_until(&text, '\n', &line); number++) {
        pv_cursor_skip_blanks(&line);
        PV_AUTO_FREE char *copy = pv_strndup((const char *)line.next, line.left);
        struct pv_error *error = strlen(copy) < line.left
                                     ? pv_error_new(PV_MALFORMED, "it is not UTF-8 text")
                                     : apply_line(copy, curl, headers);
        if (error)
            return pv_error_remedy(
                pv_error_context(error, "line %u of the credentials", number),
                "write 'Bearer TOKEN', 'Basic USER:PASSWORD' or 'Header-Name: value'");
    }
    return NULL;
}
