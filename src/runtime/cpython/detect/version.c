#include "runtime/cpython/detect/version.h"

#include <stdio.h>

/* The size of the buffer in Py_GetVersion(). */
enum {
    VERSION_TEXT_LIMIT = 300
};

bool pv_version_from_hex(uint64_t hex, struct pv_python_version *version)
{
    static const char *const levels[16] = {[0xa] = "a", [0xb] = "b", [0xc] = "rc"};
    if (hex >> 24 < 2 || hex >> 24 > 9)
        return false;
    *version = (struct pv_python_version){
        .major = hex >> 24 & 0xff,
        .minor = hex >> 16 & 0xff,
        .micro = hex >> 8 & 0xff,
    };
    const char *level = levels[hex >> 4 & 0xf];
    if (level)
        snprintf(version->suffix, sizeof(version->suffix), "%s%u", level, (unsigned)hex & 0xf);
    return true;
}

bool pv_version_from_published(struct pv_cursor offsets, struct pv_python_version *version)
{
    uint64_t hex, free_threaded;
    if (!pv_cursor_literal(&offsets, "xdebugpy") || !PV_CURSOR_GET(&offsets, &hex) ||
        !PV_CURSOR_GET(&offsets, &free_threaded) || !pv_version_from_hex(hex, version))
        return false;
    version->free_threaded = free_threaded != 0;
    return true;
}

static bool parse_text(struct pv_cursor text, struct pv_python_version *version)
{
    uint64_t major, minor, micro;
    struct pv_cursor suffix, details;
    if (!pv_cursor_number(&text, 10, &major) || !pv_cursor_literal(&text, ".") ||
        !pv_cursor_number(&text, 10, &minor) || !pv_cursor_literal(&text, ".") ||
        !pv_cursor_number(&text, 10, &micro) || minor > UINT8_MAX || micro > UINT8_MAX ||
        !pv_cursor_until(&text, ' ', &suffix) || suffix.left >= sizeof(version->suffix))
        return false;
    /* The build's date in parentheses, then the compiler in brackets. */
    if (!pv_cursor_until(&text, '(', &details) || !pv_cursor_until(&text, ')', &details) ||
        !pv_cursor_until(&text, '[', &details) || !pv_cursor_until(&text, ']', &details))
        return false;
    *version = (struct pv_python_version){(unsigned)major, (unsigned)minor, (unsigned)micro, "", 0};
    return pv_cursor_read(&suffix, version->suffix, suffix.left);
}

bool pv_version_search(struct pv_cursor data, struct pv_python_version *version)
{
    /* The buffer is a global array, so it is aligned. */
    for (uint8_t start[2]; PV_CURSOR_GET_AT(data, 0, &start);
         pv_cursor_skip(&data, PV_MIN(data.left, 8))) {
        if ((start[0] != '2' && start[0] != '3') || start[1] != '.')
            continue;
        struct pv_cursor room = pv_cursor_over(data.next, PV_MIN(data.left, VERSION_TEXT_LIMIT));
        struct pv_cursor text;
        if (pv_cursor_until(&room, '\0', &text) && parse_text(text, version))
            return true;
    }
    return false;
}
