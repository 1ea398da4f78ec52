/* Run under the name py-spy, pitviper takes py-spy's commands and defaults. A persona is such a
 * name with its commands and defaults. It only sets options, so no other layer knows of it. */
#pragma once

#include "cli/commands/commands.h"

struct pv_persona {
    const char *name, *version;
    const struct pv_command *const *commands; /* then NULL */
    const char *caveat; /* of one that stands in for another program; it ends a command's --help */

    /* The name of a file that nobody has named. The caller frees it. */
    char *(*name_output)(const char *stem, const char *ending);

    /* Both may be NULL. One adds to what the command line has set, and one comes before an error.
     */
    void (*settle)(struct pv_settings *settings);
    void (*preface_error)(const struct pv_settings *settings);
};

extern const struct pv_persona pv_py_spy_persona;

/* By the base name of `program`. Any that is not known gives pitviper's own. */
const struct pv_persona *pv_persona_for(const char *program);
