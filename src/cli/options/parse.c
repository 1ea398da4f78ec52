#include "cli/options/parse.h"

#include "cli/options/suggest.h"

struct parser {
    char **next;
    enum pv_command_set command;
    struct pv_settings *settings;
};

/* By its letter, or else by the first `length` characters of `name`. */
static const struct pv_option *find(unsigned commands, char letter, const char *name, size_t length)
{
    for (const struct pv_option *option = NULL; (option = pv_options_after(option, commands));) {
        bool matches = letter
                           ? option->letter == letter
                           : strlen(option->name) == length && !strncmp(option->name, name, length);
        if (matches)
            return option;
    }
    return NULL;
}

/* `value` is what was joined to the option, or NULL. */
static struct pv_error *apply(struct parser *parser, const struct pv_option *option,
                              const char *value)
{
    if (!option->operand && value)
        return pv_error_new(PV_USAGE, "--%s takes no value", option->name);
    if (!option->operand && option->parse)
        return option->parse(parser->settings, NULL);
    if (!option->operand) {
        *(bool *)((char *)parser->settings + option->member) = true;
        return NULL;
    }
    if (!value && (!*parser->next || strcmp(*parser->next, "--") == 0))
        return pv_error_new(PV_USAGE, "--%s needs a value: %s", option->name, option->operand);
    value = value ?: *parser->next++;
    if (!option->parse) {
        *(const char **)((char *)parser->settings + option->member) = value;
        return *value ? NULL
                      : pv_error_new(PV_USAGE, "--%s needs a value: %s", option->name,
                                     option->operand);
    }
    struct pv_error *error = option->parse(parser->settings, value);
    return error ? pv_error_context(error, "'%s' is not valid for --%s", value, option->name)
                 : NULL;
}

static struct pv_error *suggest(const struct parser *parser, struct pv_error *error,
                                const char *name, size_t length)
{
    struct pv_suggestion suggestion = {.typed = name, .length = length};
    for (const struct pv_option *option = NULL;
         (option = pv_options_after(option, parser->command));)
        pv_suggestion_consider(&suggestion, option->name);
    if (suggestion.best)
        return pv_error_remedy(error, "did you mean '--%s'?", suggestion.best);
    for (const struct pv_command *const *other = pv_commands; *other; other++)
        if (find((*other)->id, 0, name, length))
            return pv_error_remedy(error, "--%.*s is an option of 'pitviper %s'", (int)length, name,
                                   (*other)->name);
    return error;
}

static struct pv_error *parse_long(struct parser *parser, const char *name)
{
    size_t length = strcspn(name, "=");
    const struct pv_option *option = find(parser->command, 0, name, length);
    if (!option)
        return suggest(parser, pv_error_new(PV_USAGE, "unknown option '--%.*s'", (int)length, name),
                       name, length);
    return apply(parser, option, name[length] ? name + length + 1 : NULL);
}

static struct pv_error *parse_letters(struct parser *parser, const char *letters)
{
    for (; *letters; letters++) {
        const struct pv_option *option = find(parser->command, *letters, NULL, 0);
        if (!option)
            return pv_error_new(PV_USAGE, "unknown option '-%c'", *letters);
        if (option->operand && letters[1])
            return apply(parser, option, letters + 1 + (letters[1] == '='));
        PV_TRY(apply(parser, option, NULL));
    }
    return NULL;
}

/* A long option with one dash reads as letters, until one of those makes no sense. */
static struct pv_error *parse_short(struct parser *parser, const char *letters)
{
    struct pv_error *error = parse_letters(parser, letters);
    size_t length = strcspn(letters, "=");
    if (!error || !find(parser->command, 0, letters, length))
        return error;
    return suggest(parser, error, letters, length);
}

struct pv_error *pv_parse_options(char **words, const struct pv_command *command,
                                  struct pv_settings *settings)
{
    struct parser parser = {words, command->id, settings};
    char **kept = words;
    for (bool has_ended = false; *parser.next;) {
        char *word = *parser.next++;
        if (has_ended || word[0] != '-' || !word[1]) {
            *kept++ = word;
            has_ended |= !command->takes_files && !settings->dump.merges;
        } else if (strcmp(word, "--") == 0) {
            has_ended = true;
        } else {
            PV_TRY(word[1] == '-' ? parse_long(&parser, word + 2) : parse_short(&parser, word + 1));
        }
    }
    *kept = NULL;
    return NULL;
}
