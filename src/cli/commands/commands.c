#include "cli/commands/commands.h"

#include "cli/options/suggest.h"
#include "cli/persona.h"

/* A prefix names the first command that has it, so a new one goes last. */
const struct pv_command *const pv_commands[] = {
    &pv_record_command,
    &pv_dump_command,
    &pv_doctor_command,
    &pv_convert_command,
    &pv_top_command,
    &pv_agent_command,
    &pv_diff_command,
    &pv_report_command,
    &pv_completions_command,
    &pv_heap_command,
    NULL,
};

struct pv_error *pv_command_find(const struct pv_persona *persona, const char *word,
                                 const struct pv_command **found)
{
    struct pv_suggestion suggestion = {.typed = word, .length = strlen(word)};
    for (const struct pv_command *const *command = persona->commands; *command && *word;
         command++) {
        *found = *command;
        if (strncmp((*command)->name, word, suggestion.length) == 0)
            return NULL;
        pv_suggestion_consider(&suggestion, (*command)->name);
    }
    struct pv_error *error = pv_error_new(PV_USAGE, "unknown command '%s'", word);
    return suggestion.best ? pv_error_remedy(error, "did you mean '%s'?", suggestion.best)
                           : pv_error_remedy(error, "see '%s --help'", persona->name);
}
