#include "native/symbolize/demangle.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares another than libc's */
#include <libiberty/demangle.h>

#include "base/alloc.h"

enum {
    /* Back references let a short symbol stand for gigabytes. */
    OUTPUT_LIMIT = 1024,
    /* Base-62 digits in a Rust symbol's count of lifetimes. */
    LIFETIME_DIGIT_LIMIT = 2,
    /* Each substitution can double what libiberty searches, without output, for a pack. */
    PACK_SUBSTITUTION_LIMIT = 40,
};

static const char *const compiler_suffixes[] = {
    "cold", "part",   "isra",       "constprop", "lto_priv",
    "llvm", "__uniq", "localalias", "__part",    "specialized",
};

struct output {
    struct pv_text *text;
    jmp_buf when_full;
};

static bool is_compiler_suffix(const char *text)
{
    size_t length = strcspn(text, ".");
    for (size_t i = 0; i < PV_COUNT(compiler_suffixes); i++)
        if (strlen(compiler_suffixes[i]) == length &&
            memcmp(text, compiler_suffixes[i], length) == 0)
            return true;
    return false;
}

/* Other dots are part of the name, as in Go and in Rust's legacy symbols. */
static void cut_suffixes(char *symbol)
{
    if (symbol[0] == '\0')
        return;
    symbol[1 + strcspn(symbol + 1, "@")] = '\0';
    for (char *dot = strchr(symbol + 1, '.'); dot; dot = strchr(dot + 1, '.')) {
        if (is_compiler_suffix(dot + 1)) {
            *dot = '\0';
            return;
        }
    }
}

/* The callback demanglers keep their state on the stack, so longjmp() out of them leaks nothing. */
static void collect(const char *piece, size_t size, void *context)
{
    struct output *output = context;
    size_t room = OUTPUT_LIMIT - pv_text_length(output->text);
    pv_text_add_bytes(output->text, piece, PV_MIN(size, room));
    if (size > room)
        longjmp(output->when_full, 1);
}

/* libiberty loops over a binder's lifetimes even in the parts that it does not print. */
static bool has_huge_binder(const char *symbol)
{
    for (const char *at = strchr(symbol + 1, 'G'); at; at = strchr(at + 1, 'G')) {
        size_t digits = 0;
        while (isalnum((unsigned char)at[1 + digits]))
            digits++;
        if ((at[-1] == 'F' || at[-1] == 'D') && at[1 + digits] == '_' &&
            digits > LIFETIME_DIGIT_LIMIT)
            return true;
    }
    return false;
}

static bool has_huge_pack(const char *symbol)
{
    if (!strstr(symbol, "Dp") && !strstr(symbol, "sZ") && !strstr(symbol, "Xsp"))
        return false;
    size_t substitutions = 0;
    for (const char *at = strchr(symbol, 'S'); at; at = strchr(at + 1, 'S'))
        substitutions += at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
    return substitutions > PACK_SUBSTITUTION_LIMIT;
}

static bool run_demanglers(const char *symbol, struct output *output)
{
    if (strncmp(symbol, "_R", 2) == 0)
        return !has_huge_binder(symbol) && rust_demangle_callback(symbol, 0, collect, output);
    if (strncmp(symbol, "_Z", 2) != 0)
        return false;
    /* Rust's legacy symbols are valid C++ too, so Rust is asked first. */
    if (rust_demangle_callback(symbol, 0, collect, output))
        return true;
    pv_text_cut(output->text, 0);
    return !has_huge_pack(symbol) && cplus_demangle_v3_callback(symbol, DMGL_ANSI, collect, output);
}

static bool demangle_bounded(const char *symbol, struct pv_text *out)
{
    struct output output = {.text = out};
    if (setjmp(output.when_full) == 0)
        return run_demanglers(symbol, &output);
    pv_text_add(out, "...");
    return true;
}

void pv_demangle(const char *symbol, struct pv_text *out)
{
    PV_AUTO_FREE char *bare = pv_strdup(symbol);
    cut_suffixes(bare);
    pv_text_cut(out, 0);
    if (demangle_bounded(bare, out))
        return;
    pv_text_cut(out, 0);
    pv_text_add(out, bare);
}
