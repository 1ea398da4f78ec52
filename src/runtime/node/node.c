#include "runtime/node/node.h"

#include "base/alloc.h"
#include "target/memory/memory.h"

/* node::per_process::metadata starts with the version, in a std::string. */
#define METADATA "_ZN4node11per_process8metadataE"
#define HAS_STARTED "_ZN4node11per_process14v8_initializedE"

#define FILE_SCHEME "file://"
#define PACKAGES "/node_modules/"

static struct pv_error *detect(struct pv_threads *threads, const struct pv_images *images,
                               const struct pv_image *image, struct pv_runtime **runtime)
{
    (void)images;
    struct pv_process *process = threads->process;
    uint8_t has_started;
    if (PV_MEMORY_GET(process, pv_image_dynamic_symbol(image, HAS_STARTED), &has_started) &&
        !has_started)
        return pv_runtime_not_started(image, pv_node_runtime.name);
    char version[16] = "";
    pv_address text = pv_memory_pointer(process, pv_image_dynamic_symbol(image, METADATA));
    pv_memory_read_some(process, text, version, sizeof(version) - 1);
    *runtime = PV_NEW(struct pv_runtime);
    (*runtime)->kind = &pv_node_runtime;
    (*runtime)->hints =
        (struct pv_unwind_hints){PV_FRAMING_LINKED, image->first->device, image->first->inode};
    pv_runtime_entitle(*runtime, version);
    return NULL;
}

/* Moves past the kind of a function, and the mark of the compiler that made this copy of it. */
static bool skip_kind(struct pv_cursor *text)
{
    static const char *const kinds[] = {
        "JS:", "Eval:", "Script:", "Function:", "LazyCompile:", "InterpretedFunction:",
    };
    for (size_t i = 0; i < PV_COUNT(kinds); i++) {
        if (pv_cursor_literal(text, kinds[i])) {
            while (text->left && strchr("~^+*'", *text->next))
                pv_cursor_skip(text, 1);
            return true;
        }
    }
    return false;
}

/* Takes ":NUMBER" off the end, if it is there. */
static bool take_last_number(struct pv_cursor *text, int32_t *number)
{
    struct pv_cursor rest = *text, digits;
    uint64_t value;
    if (!pv_cursor_after_last(&rest, ':', &digits) || !pv_cursor_number(&digits, 10, &value) ||
        digits.left || value > INT32_MAX)
        return false;
    *text = rest;
    *number = (int32_t)value;
    return true;
}

/* Both may have blanks, as "get size" has, so the start of a path or of a URL is looked for. */
static char *blank_before_file(char *text)
{
    return strstr(text, " " FILE_SCHEME) ?: strstr(text, " /") ?: strrchr(text, ' ');
}

static const char *shorten(const char *file)
{
    const char *in_package = NULL;
    for (const char *rest = file; (rest = strstr(rest, PACKAGES)); rest++)
        in_package = rest + strlen(PACKAGES);
    return in_package ?: *file == '/' ? pv_base_name(file) : file;
}

/* A function reads "KIND:MARKNAME FILE:LINE", and ":COLUMN" from Node 20. WebAssembly has no place.
 */
static void tidy(char *text, struct pv_jit_name *name)
{
    struct pv_cursor rest = pv_cursor_over(text, strlen(text));
    if (!skip_kind(&rest))
        return;
    text += strlen(text) - rest.left;
    int32_t line = 0;
    bool has_place = take_last_number(&rest, &line);
    take_last_number(&rest, &line);
    char *blank = blank_before_file(text);
    if (has_place && blank && blank < text + rest.left) {
        *blank = text[rest.left] = 0;
        name->file = blank + 1;
        if (strncmp(name->file, FILE_SCHEME, strlen(FILE_SCHEME)) == 0)
            name->file += strlen(FILE_SCHEME);
        name->short_file = shorten(name->file);
        name->line = name->first_line = *name->file ? line : 0;
    }
    name->language = PV_LANGUAGE_JAVASCRIPT;
    name->function = *text ? text : "<anonymous>";
}

static const struct pv_runtime_compiler compiler = {
    .tidy = tidy,
    .map_remedy = "start node with --perf-basic-prof --interpreted-frames-native-stack",
};

const struct pv_runtime_kind pv_node_runtime = {
    .name = "Node.js",
    .language = PV_LANGUAGE_JAVASCRIPT,
    .marker = "node_module_register",
    .detect = detect,
    .compiler = &compiler,
};
