#include "cli/persona.h"

#include "format/io/output.h"

static const struct pv_persona own = {
    .name = "pitviper",
    .version = PV_VERSION,
    .commands = pv_commands,
    .name_output = pv_output_timed_name,
};

const struct pv_persona *pv_persona_for(const char *program)
{
    return strcmp(pv_base_name(program), pv_py_spy_persona.name) == 0 ? &pv_py_spy_persona : &own;
}
