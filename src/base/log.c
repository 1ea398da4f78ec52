#include "base/log.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"

/* A hold can last for days. Later lines are dropped. */
enum {
    MOST_BYTES_HELD = 64 * 1024
};

/* The only settings of the whole program that are not passed around. */
static bool is_verbose, is_holding;
static struct pv_text held;

void pv_log_set_verbose(bool verbose)
{
    is_verbose = verbose;
}

void pv_log_hold(bool is_held)
{
    is_holding = is_held;
    if (is_held)
        return;
    fputs(pv_text_string(&held), stderr);
    pv_text_release(&held);
}

static void put_line(const char *prefix, const char *text)
{
    PV_AUTO(pv_text) line = {0};
    pv_text_add(&line, prefix);
    pv_text_add_escaped(&line, text, PV_ESCAPE_TERMINAL);
    pv_text_add(&line, "\n");
    if (!is_holding)
        fputs(pv_text_string(&line), stderr);
    else if (pv_text_length(&held) < MOST_BYTES_HELD)
        pv_text_add(&held, pv_text_string(&line));
}

static PV_PRINTF(1, 0) void put_note(const char *format, va_list arguments)
{
    PV_AUTO_FREE char *text = pv_vsprintf(format, arguments);
    put_line("pitviper: ", text);
}

void pv_log_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_note(format, arguments);
    va_end(arguments);
}

void pv_log_detail(const char *format, ...)
{
    if (!is_verbose)
        return;
    va_list arguments;
    va_start(arguments, format);
    put_note(format, arguments);
    va_end(arguments);
}

void pv_log_error(const struct pv_error *error)
{
    put_line("Error: ", error->message);
    if (error->remedy)
        put_line("Hint: ", error->remedy);
}
