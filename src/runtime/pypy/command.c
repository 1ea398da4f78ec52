#include "runtime/pypy/command.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "native/elf/elf_file.h"
#include "target/fs/files.h"

enum {
    FIRST_LINE_LIMIT = 256, /* as in the kernel */
    MOST_HOPS = 8,
    MOST_NAME_BYTES = 1 << 20,
};

#define BLANKS " \t"

static void insert(struct pv_pypy_command *command, size_t at, char *word)
{
    PV_PUSH(&command->words, NULL);
    char **place = command->words.items + at;
    memmove(place + 1, place, (command->words.count - 1 - at) * sizeof(*place));
    *place = word;
}

static void rewrite(struct pv_pypy_command *command, size_t at, char *word)
{
    free(command->words.items[at]);
    command->words.items[at] = word;
}

static bool can_run(const char *path)
{
    struct stat status;
    return access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* NULL if there is none. */
static char *find_program(const char *name, const char *folders)
{
    if (strchr(name, '/'))
        return can_run(name) ? pv_strdup(name) : NULL;
    for (const char *folder = folders;; folder++) {
        int length = (int)strcspn(folder, ":");
        PV_AUTO_FREE char *path = pv_sprintf("%.*s%s%s", length, folder, length ? "/" : "", name);
        if (can_run(path))
            return PV_TAKE(path);
        folder += length;
        if (!*folder)
            return NULL;
    }
}

/* PyPy's executable only calls this function of its library. That of PyPy 2 has no 3 in its
 * soname, and could not read the bootstrap. */
static bool is_pypy_3(const char *path)
{
    static const char entry[] = "\0pypy_main_startup", old_library[] = "\0libpypy-c.so";
    PV_AUTO_PTR(pv_elf) elf = pv_elf_open(pv_files_open_on_host(path));
    const Elf64_Shdr *section = elf ? pv_elf_section(elf, ".dynstr") : NULL;
    if (!section || section->sh_size > MOST_NAME_BYTES)
        return false;
    PV_AUTO_FREE char *names = pv_alloc(section->sh_size + 1, 1);
    return pv_elf_read(elf, section->sh_offset, names, section->sh_size) &&
           memmem(names, section->sh_size, entry, sizeof(entry)) &&
           !memmem(names, section->sh_size, old_library, sizeof(old_library));
}

/* As the kernel does: the interpreter, all the rest of the line as one word, and the script. */
static bool spell_out_script(struct pv_pypy_command *command, size_t at, const char *path)
{
    char line[FIRST_LINE_LIMIT] = {0};
    PV_AUTO(pv_file) file = pv_files_open_on_host(path);
    if (!file.is_open || !pv_file_read(&file, 0, line, sizeof(line) - 1) ||
        strncmp(line, "#!", 2) != 0)
        return false;
    size_t end = strcspn(line, "\n");
    while (strchr(BLANKS, line[end - 1]))
        end--;
    line[end] = '\0';
    const char *name = line + 2 + strspn(line + 2, BLANKS);
    size_t length = strcspn(name, BLANKS);
    const char *option = name + length + strspn(name + length, BLANKS);
    if (!memchr(name, '/', length))
        return false;
    rewrite(command, at, pv_strdup(path));
    if (*option)
        insert(command, at, pv_strdup(option));
    insert(command, at, pv_strndup(name, length));
    return true;
}

/* For env's "-S WORDS", unless it uses quotes or the like. */
static void split_words(struct pv_pypy_command *command, size_t at)
{
    const char *option = command->words.items[at];
    if (!option || strncmp(option, "-S", 2) != 0 || strpbrk(option, "'\"\\$#"))
        return;
    PV_AUTO_FREE char *text = pv_strdup(option + 2);
    char *rest = NULL, *word = strtok_r(text, BLANKS, &rest);
    if (word)
        rewrite(command, at, pv_strdup(word));
    while (word && (word = strtok_r(NULL, BLANKS, &rest)))
        insert(command, ++at, pv_strdup(word));
}

/* Sets `program` to the word after PyPy's name. */
static bool find_interpreter(struct pv_pypy_command *command)
{
    const char *folders = getenv("PATH") ?: "/bin:/usr/bin";
    for (size_t at = 0, hops = 0; hops < MOST_HOPS && command->words.items[at]; hops++) {
        PV_AUTO_FREE char *path = find_program(command->words.items[at], folders);
        if (!path)
            return false;
        command->program = at + 1;
        if (is_pypy_3(path))
            return true;
        if (spell_out_script(command, at, path))
            continue;
        if (strcmp(pv_base_name(path), "env") != 0)
            return false;
        split_words(command, ++at);
        for (char *word; (word = command->words.items[at]) && *word != '-' && strchr(word, '=');
             at++)
            folders =
                strncmp(word, "PATH=", strlen("PATH=")) == 0 ? strchr(word, '=') + 1 : folders;
    }
    return false;
}

/* Gives -c or -m, which is at `letter` in a word such as "-uccode", two words of its own. */
static bool isolate_program(struct pv_pypy_command *command, size_t letter)
{
    char *word = command->words.items[command->program];
    command->kind = word[letter];
    if (word[letter + 1])
        insert(command, command->program + 1, pv_strdup(word + letter + 1));
    word[letter + 1] = '\0';
    if (letter > 1) {
        word[letter] = '\0';
        insert(command, ++command->program, pv_sprintf("-%c", command->kind));
    }
    return command->words.items[command->program + 1];
}

static bool takes_next_word(const char *option, size_t letter)
{
    if (option[1] == '-')
        return strcmp(option, "--jit") == 0 || strcmp(option, "--check-hash-based-pycs") == 0;
    return option[letter] && !option[letter + 1];
}

static bool find_program_words(struct pv_pypy_command *command)
{
    bool prompts = isatty(STDIN_FILENO);
    char *word;
    for (; (word = command->words.items[command->program]) && word[0] == '-' && word[1];
         command->program++) {
        if (strcmp(word, "--") == 0) {
            char **place = command->words.items + command->program;
            free(word);
            memmove(place, place + 1, (--command->words.count - command->program) * sizeof(*place));
            word = *place;
            break;
        }
        size_t letter = word[1] == '-' ? strlen(word) : strcspn(word, "cmWX");
        if (word[letter] == 'c' || word[letter] == 'm')
            return isolate_program(command, letter);
        prompts |= word[1] != '-' && memchr(word, 'i', letter);
        if (takes_next_word(word, letter) && !command->words.items[++command->program])
            return false;
    }
    command->kind = !word || strcmp(word, "-") == 0 ? '-' : 's';
    return command->kind == 's' || !prompts;
}

bool pv_pypy_command_parse(struct pv_pypy_command *command, char *const *arguments)
{
    for (; *arguments; arguments++)
        PV_PUSH(&command->words, pv_strdup(*arguments));
    PV_PUSH(&command->words, NULL);
    return find_interpreter(command) && find_program_words(command);
}

void pv_pypy_command_insert_code(struct pv_pypy_command *command, const char *code)
{
    insert(command, command->program++, pv_strdup("-c"));
    insert(command, command->program++, pv_strdup(code));
}

void pv_pypy_command_release(struct pv_pypy_command *command)
{
    PV_EACH (word, &command->words)
        free(*word);
    PV_ARRAY_RELEASE(&command->words);
}
