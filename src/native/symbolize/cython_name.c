/* After its prefix, a name has each scope as LENGTH NAME "_", then perhaps a counter, then the
 * function's own name: __pyx_pw_3pkg_3mod_3Box_1spin. */
#include "native/symbolize/cython_name.h"

#include <ctype.h>

#include "base/cursor.h"

#define DIGITS "0123456789"
#define FUSED "__pyx_fuse_"

enum counter {
    COUNTER_NEVER,
    COUNTER_MAYBE,
    COUNTER_ALWAYS,
};

static const struct kind {
    const char *prefix;
    enum pv_function_role role;
    enum counter counter;
} kinds[] = {
    {"__pyx_f_", PV_FUNCTION_CYTHON, COUNTER_NEVER},
    {"__pyx_pf_", PV_FUNCTION_CYTHON, COUNTER_MAYBE},
    {"__pyx_gb_", PV_FUNCTION_CYTHON, COUNTER_ALWAYS},
    {"__pyx_pw_", PV_FUNCTION_CYTHON_WRAPPER, COUNTER_ALWAYS},
};

/* A function of fused types has one copy for each, numbered as in __pyx_fuse_0_1name. */
static const char *skip_fused(const char *text)
{
    const char *rest = pv_after_prefix(text, FUSED);
    if (!rest)
        return text;
    rest += strspn(rest, DIGITS);
    while (rest[0] == '_' && isdigit((unsigned char)rest[1]))
        rest += 1 + strspn(rest + 1, DIGITS);
    return rest;
}

static bool is_class(struct pv_cursor scope)
{
    return isupper(scope.next[strspn((const char *)scope.next, "_")]);
}

/* "4norm_sq" is either the scope `norm`, or the counter 4 and the name `norm_sq`. Where a counter
 * is optional it is even, and it is missing only from the first function of a scope. */
static bool is_scope(struct pv_cursor scope, const char *rest, enum counter counter)
{
    if (counter == COUNTER_NEVER)
        return true;
    if (isdigit((unsigned char)rest[0]))
        return rest[strspn(rest, DIGITS)] != '\0';
    return counter == COUNTER_MAYBE && (scope.left % 2 == 1 || is_class(scope) || rest[0] == '_');
}

static bool take_scope(const char **text, enum counter counter, struct pv_cursor *scope)
{
    struct pv_cursor rest = pv_cursor_over(*text, strlen(*text));
    uint64_t length;
    if (!pv_cursor_number(&rest, 10, &length) || length == 0)
        return false;
    *scope = pv_cursor_over(rest.next, length);
    if (!pv_cursor_skip(&rest, length) || !pv_cursor_literal(&rest, "_") || rest.left == 0 ||
        !is_scope(*scope, (const char *)rest.next, counter))
        return false;
    *text = (const char *)rest.next;
    return true;
}

/* Nothing marks where the module's path ends, so scopes are shown from the first class on. */
static void add_pyx_name(struct pv_text *out, const char *text, enum counter counter)
{
    struct pv_cursor scope;
    take_scope(&text, COUNTER_NEVER, &scope);
    while (take_scope(&text, counter, &scope)) {
        if (pv_text_length(out) || is_class(scope)) {
            pv_text_add_bytes(out, scope.next, scope.left);
            pv_text_add(out, ".");
        }
    }
    pv_text_add(out, skip_fused(text + strspn(text, DIGITS)));
}

static enum pv_function_role rename_into(struct pv_text *out, const char *name)
{
    for (const struct kind *kind = kinds; kind < kinds + PV_COUNT(kinds); kind++) {
        const char *rest = pv_after_prefix(skip_fused(name), kind->prefix);
        if (rest) {
            add_pyx_name(out, rest, kind->counter);
            return kind->role;
        }
    }
    if (pv_after_prefix(name, "__pyx_lambda_funcdef_")) {
        pv_text_add(out, "<lambda>");
        return PV_FUNCTION_CYTHON;
    }
    if (pv_after_prefix(name, "__pyx_pymod_exec_")) {
        pv_text_add(out, "<module>");
        return PV_FUNCTION_CYTHON;
    }
    bool is_helper = pv_after_prefix(name, "__pyx_") || pv_after_prefix(name, "__Pyx_");
    return is_helper ? PV_FUNCTION_CYTHON_HELPER : PV_FUNCTION_PLAIN;
}

enum pv_function_role pv_cython_rename(struct pv_text *name)
{
    PV_AUTO(pv_text) renamed = {0};
    enum pv_function_role role = rename_into(&renamed, pv_text_string(name));
    if (pv_text_length(&renamed)) {
        pv_text_cut(name, 0);
        pv_text_add(name, pv_text_string(&renamed));
    }
    return role;
}
