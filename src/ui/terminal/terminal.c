#include "ui/terminal/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    USUAL_COLUMNS = 80
};

bool pv_terminal_has_escapes(FILE *stream)
{
    const char *kind = getenv("TERM");
    return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

bool pv_terminal_has_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    return pv_terminal_has_escapes(stream) && !(refusal && *refusal);
}

bool pv_terminal_is_foreground(FILE *stream)
{
    return tcgetpgrp(fileno(stream)) == getpgrp();
}

unsigned pv_terminal_columns(FILE *stream)
{
    struct winsize size = {0};
    bool is_known = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    return is_known ? size.ws_col : USUAL_COLUMNS;
}
