#include "host/application.h"

#include <ctype.h>

#include "base/alloc.h"

enum {
    COMMAND_LIMIT = 16 << 10,
    NAME_LIMIT = 200,
    ANCESTOR_LIMIT = 4, /* a pool in a worker of a fork server */
};

/* NULL at the end, and for a word that is cut off. */
static const char *next_word(struct pv_cursor *words)
{
    struct pv_cursor word;
    if (!words->left || !memchr(words->next, '\0', words->left) ||
        !pv_cursor_until(words, '\0', &word))
        return NULL;
    return (const char *)word.next;
}

/* Adds "package.module:object", without the arguments that a factory may have after it. */
static void add_import(struct pv_text *name, const char *word)
{
    size_t length = word ? strcspn(word, "(") : 0;
    if (!length || length > NAME_LIMIT)
        return;
    for (size_t i = 0; i < length; i++)
        if (isascii(word[i]) && !isalnum(word[i]) && !strchr("_.:-", word[i]))
            return;
    pv_text_printf(name, "%s%.*s", pv_text_length(name) ? ": " : "", (int)length, word);
}

struct server {
    const char *name;
    const char *(*find_app)(const struct server *server, struct pv_cursor words);
    /* The options without a value. Any other is taken to have one, which may be a secret. */
    const char *letters, *flags;
};

static bool awaits_value(const struct server *server, const char *option)
{
    const char *name = pv_after_prefix(option, "--");
    if (!name)
        return strlen(option + 1 + strspn(option + 1, server->letters)) == 1;
    PV_AUTO_FREE char *spaced = pv_sprintf(" %s ", name);
    return *name && !strchr(name, '=') && !pv_after_prefix(name, "no-") &&
           !strstr(server->flags, spaced);
}

static const char *find_operand(const struct server *server, struct pv_cursor words)
{
    bool is_value = false;
    for (const char *word; (word = next_word(&words));) {
        if (word[0] != '-' && !is_value)
            return word;
        is_value = word[0] == '-' && awaits_value(server, word);
    }
    return NULL;
}

static const char *find_app_option(const struct server *server, struct pv_cursor words)
{
    (void)server;
    for (const char *word; (word = next_word(&words)) && strcmp(word, "--") != 0;) {
        if (strcmp(word, "-A") == 0 || strcmp(word, "--app") == 0)
            return next_word(&words);
        const char *app = pv_after_prefix(word, "--app=") ?: pv_after_prefix(word, "-A");
        if (app)
            return app;
    }
    return NULL;
}

static const struct server servers[] = {
    {"gunicorn", find_operand, "DR",
     " reload spew preload reuse-port daemon initgroups disable-redirect-access-to-syslog"
     " capture-output log-syslog enable-stdio-inheritance suppress-ragged-eofs"
     " do-handshake-on-connect strip-header-spaces "},
    {"uvicorn", find_operand, "",
     " reload debug factory access-log use-colors proxy-headers server-header date-header "},
    {"celery", find_app_option, "", ""},
};

static void add_app(struct pv_text *name, struct pv_cursor words)
{
    for (const struct server *server = servers; server < servers + PV_COUNT(servers); server++)
        if (strcmp(pv_text_string(name), server->name) == 0)
            add_import(name, server->find_app(server, words));
}

static enum pv_application_kind name_script(const char *path, struct pv_cursor words,
                                            struct pv_text *name)
{
    struct pv_cursor file = pv_cursor_over(path, path ? strlen(path) : 0);
    if (!file.left || strcmp(path, "-") == 0)
        return PV_APPLICATION_OWN;
    pv_cursor_literal_at_end(&file, "/__main__.py");
    pv_cursor_literal_at_end(&file, "/");
    struct pv_cursor base = file;
    pv_cursor_after_last(&file, '/', &base);
    pv_text_add_bytes(name, base.next, PV_MIN(base.left, (size_t)NAME_LIMIT));
    add_app(name, words);
    return PV_APPLICATION_OWN;
}

static enum pv_application_kind name_module(const char *module, struct pv_cursor words,
                                            struct pv_text *name)
{
    add_import(name, module);
    add_app(name, words);
    return strstr(pv_text_string(name), "loky.backend.") ? PV_APPLICATION_WORKER
                                                         : PV_APPLICATION_OWN;
}

/* multiprocessing starts its workers, fork server and resource tracker with -c. */
static enum pv_application_kind kind_of_command(const char *code)
{
    return code && strstr(code, "from multiprocessing.") &&
                   (strstr(code, " import spawn_main") || strstr(code, " import main"))
               ? PV_APPLICATION_WORKER
               : PV_APPLICATION_OWN;
}

static enum pv_application_kind parse_interpreter(struct pv_cursor words, struct pv_text *name)
{
    const char *word;
    while ((word = next_word(&words)) && word[0] == '-' && word[1]) {
        if (strcmp(word, "--") == 0) {
            word = next_word(&words);
            break;
        }
        if (strcmp(word, "--check-hash-based-pycs") == 0)
            next_word(&words);
        /* Letters can be run together, up to one that takes a value. */
        const char *letter = word[1] == '-' ? NULL : strpbrk(word, "cmQWX");
        if (!letter)
            continue;
        const char *value = letter[1] ? letter + 1 : next_word(&words);
        if (*letter == 'c')
            return kind_of_command(value);
        if (*letter == 'm')
            return name_module(value, words, name);
    }
    return name_script(word, words, name);
}

/* "gunicorn: worker [APP]", where gunicorn's --name may stand for the app. */
static enum pv_application_kind parse_gunicorn_title(const char *title, struct pv_text *name)
{
    const char *start = strchr(title, '[');
    PV_AUTO_FREE char *app = start ? pv_strndup(start + 1, strcspn(start + 1, "]")) : NULL;
    pv_text_add(name, "gunicorn");
    if (app && strcmp(app, "gunicorn") != 0)
        add_import(name, app);
    return PV_APPLICATION_OWN;
}

/* "[celeryd: NODE:MainProcess] -active- (ARGUMENTS)"; those of its pool have no arguments. */
static enum pv_application_kind parse_celery_title(const char *title, struct pv_text *name)
{
    PV_AUTO_FREE char *words = pv_strdup(title);
    for (char *gap = words; (gap = strpbrk(gap, " ()"));)
        *gap++ = '\0';
    pv_text_add(name, "celery");
    add_app(name, pv_cursor_over(words, strlen(title) + 1));
    return strchr(pv_text_string(name), ':') ? PV_APPLICATION_OWN : PV_APPLICATION_RETITLED;
}

bool pv_application_is_python(const char *path)
{
    const char *base = pv_base_name(path);
    const char *rest = pv_after_prefix(pv_after_prefix(base, "platform-") ?: base, "python");
    if (!rest)
        return false;
    rest += strspn(rest, "0123456789.dmtu");
    return !*rest || strcmp(rest, "-dbg") == 0;
}

enum pv_application_kind pv_application_parse(struct pv_cursor words, struct pv_text *name)
{
    pv_text_cut(name, 0);
    const char *program = next_word(&words) ?: "";
    if (pv_after_prefix(program, "gunicorn: "))
        return parse_gunicorn_title(program, name);
    if (pv_after_prefix(program, "[celery"))
        return parse_celery_title(program, name);
    /* The arguments of a program that embeds Python are its own affair. */
    return pv_application_is_python(program) ? parse_interpreter(words, name)
                                             : PV_APPLICATION_RETITLED;
}

/* Sets `name`, and returns the parent whose name to use instead, or 0. An orphan's new parent is
 * told by being in another process group. */
static pid_t read_name(struct pv_process *process, struct pv_text *name)
{
    PV_AUTO(pv_text) text = {0};
    if (!pv_process_read_entry(process, "cmdline", COMMAND_LIMIT, &text))
        return 0;
    enum pv_application_kind kind = pv_application_parse(pv_procfs_cursor(&text), name);
    struct pv_stat stat;
    if (kind == PV_APPLICATION_OWN ||
        !pv_process_read_entry(process, "stat", COMMAND_LIMIT, &text) ||
        !pv_procfs_parse_stat(pv_procfs_cursor(&text), &stat))
        return 0;
    bool is_worker = kind == PV_APPLICATION_WORKER || stat.forked_without_exec;
    return is_worker && stat.parent && getpgid(stat.parent) == getpgid(process->pid) ? stat.parent
                                                                                     : 0;
}

void pv_application_of(struct pv_process *process, struct pv_text *name)
{
    pid_t next = read_name(process, name);
    for (int i = 0; next && i < ANCESTOR_LIMIT; i++) {
        PV_AUTO_PTR(pv_process) parent = pv_process_open_opaque(next, NULL);
        PV_AUTO(pv_text) inherited = {0};
        next = read_name(parent, &inherited);
        if (pv_text_length(&inherited)) {
            pv_text_cut(name, 0);
            pv_text_add(name, pv_text_string(&inherited));
        }
    }
}
