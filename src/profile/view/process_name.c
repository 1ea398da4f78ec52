#include "profile/view/process_name.h"

const char *pv_process_name(const struct pv_profile *profile,
                            const struct pv_profile_process *process)
{
    /* The agent withholds command lines by default, and gives the kernel's name in their place. */
    pv_string_id kernel_name = process->tags[PV_TAG_NAME];
    pv_string_id command = process->command == kernel_name ? 0 : process->command;
    return pv_profile_string(profile, command ?: process->tags[PV_TAG_APPLICATION] ?: kernel_name);
}

void pv_process_add_whereabouts(const struct pv_profile *profile,
                                const struct pv_profile_process *process, struct pv_text *text)
{
    const struct pv_placement *placement = &process->placement;
    if (placement->host || placement->source)
        pv_text_printf(text, " %s %s", placement->host ? "on" : "from",
                       pv_profile_string(profile, placement->host ?: placement->source));
}
