#include "runtime/java/source_roots.h"

#include <string.h>

#include "base/alloc.h"

enum {
    COMMAND_LIMIT = 256 << 10,
    ROOTS_SIZE = 8 << 10, /* a class path can have hundreds of entries, each tried for each file */
};

/* Within a project, as Maven, Gradle and sbt lay it out. */
static const char *const source_folders[] = {
    "src/main/java", "src/main/kotlin", "src/main/scala", "src/test/java", "src",
};
static const char *const output_folders[] = {"target/", "build/", "out/"};

static void add_root(struct pv_text *roots, const char *start, size_t length, const char *end)
{
    if (pv_text_length(roots) + length + strlen(end) >= ROOTS_SIZE || (!length && !*end))
        return;
    pv_text_add_bytes(roots, start, length);
    pv_text_add_bytes(roots, end, strlen(end) + 1);
}

/* `project` is empty, or ends in a slash. */
static void add_project(struct pv_text *roots, const char *project, size_t length)
{
    for (size_t i = 0; i < PV_COUNT(source_folders); i++)
        add_root(roots, project, length, source_folders[i]);
}

static void add_project_that_built(struct pv_text *roots, const char *output)
{
    for (size_t length = strlen(output); length > 0; length--)
        for (size_t i = 0; i < PV_COUNT(output_folders) && output[length - 1] == '/'; i++)
            if (pv_after_prefix(output + length, output_folders[i])) {
                add_project(roots, output, length);
                return;
            }
}

static size_t length_without(const char *text, const char *end)
{
    size_t length = strlen(text), cut = strlen(end);
    return length > cut && strcmp(text + length - cut, end) == 0 ? length - cut : 0;
}

static void add_class_path(struct pv_text *roots, const char *class_path)
{
    PV_AUTO_FREE char *copy = pv_strdup(class_path);
    char *rest = copy;
    for (const char *entry; (entry = strsep(&rest, ":"));) {
        add_project_that_built(roots, entry);
        if (length_without(entry, ".jar"))
            add_root(roots, entry, length_without(entry, ".jar"), "-sources.jar");
        else if (!strchr(entry, '*'))
            add_root(roots, entry, strlen(entry), "");
    }
}

/* A program that is run from its source is in the folder of its package, which is any of those
 * above it. */
static void add_folders_above(struct pv_text *roots, const char *file)
{
    for (size_t length = strlen(file); length > 0; length--)
        if (file[length] == '/')
            add_root(roots, file, length, "");
}

static bool takes_class_path(const char *option)
{
    return strcmp(option, "-cp") == 0 || strcmp(option, "-classpath") == 0 ||
           strcmp(option, "--class-path") == 0 || strcmp(option, "-jar") == 0;
}

void pv_java_list_source_roots(struct pv_process *process, struct pv_text *roots)
{
    add_project(roots, "", 0);
    PV_AUTO(pv_text) command = {0};
    pv_process_read_entry(process, "cmdline", COMMAND_LIMIT, &command);
    const char *start = pv_text_string(&command), *previous = "";
    for (const char *word = start; word < start + pv_text_length(&command);
         word += strlen(word) + 1) {
        const char *class_path =
            takes_class_path(previous) ? word : pv_after_prefix(word, "--class-path=");
        if (class_path)
            add_class_path(roots, class_path);
        else if (*word != '-' && length_without(word, ".java"))
            add_folders_above(roots, word);
        previous = word;
    }
}
