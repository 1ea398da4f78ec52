#include "base/alloc.h"
#include "runtime/node/node.h"
#include "unit.h"

struct example {
    const char *text;
    const char *tidied; /* "FUNCTION|FILE|SHORT FILE|LINE", or NULL if it is to stay as it is */
};

static void assert_tidied(const struct pv_runtime_kind *kind, struct example example)
{
    PV_AUTO_FREE char *text = pv_strdup(example.text);
    struct pv_jit_name name = {PV_LANGUAGE_NONE, text, "", "", .line = 0};
    kind->compiler->tidy(text, &name);
    PV_AUTO_FREE char *found =
        pv_sprintf("%s|%s|%s|%d", name.function, name.file, name.short_file, name.line);
    PV_AUTO_FREE char *untouched = pv_sprintf("%s|||0", example.text);
    ck_assert_str_eq(found, example.tidied ?: untouched);
    ck_assert_int_eq(name.language, example.tidied ? kind->language : PV_LANGUAGE_NONE);
}

UNIT_TEST(test_javascript_is_named_alike_whatever_compiled_it)
{
    static const struct example examples[] = {
        {"JS:*f /app/a.js:12:3", "f|/app/a.js|a.js|12"},
        {"JS:^f /app/a.js:12:3", "f|/app/a.js|a.js|12"},
        {"LazyCompile:~f /app/a.js:12", "f|/app/a.js|a.js|12"},
        {"JS:~get x /my app/a b.js:2:16", "get x|/my app/a b.js|a b.js|2"},
        {"JS:~ node:internal/timers:7:1",
         "<anonymous>|node:internal/timers|node:internal/timers|7"},
        {"Eval:~ file:///app/a.mjs:1:1", "<anonymous>|/app/a.mjs|a.mjs|1"},
        {"JS:+f /node_modules/a/node_modules/b/c.js:3:1",
         "f|/node_modules/a/node_modules/b/c.js|b/c.js|3"},
        {"JS:~f :1:1", "f|||0"},
        {"JS:wasm-function[3]-3-turbofan", "wasm-function[3]-3-turbofan|||0"},
        {"JS:", "<anonymous>|||0"},
        {"RegExp:a /b:1:2", NULL},
        {"Builtin:JSEntry", NULL},
    };
    for (size_t i = 0; i < PV_COUNT(examples); i++)
        assert_tidied(&pv_node_runtime, examples[i]);
}
