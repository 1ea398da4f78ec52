#include "profile/view/process_name.h"

const char *pv_process_name(const struct pv_profile *profile,
                            const struct pv_profile_process *process)
{
    /* The agent withholds command lines by default, and gives the kernel's name in their place. */
    pv_string_id kernel_name = process->tags[PV_TAG_NAME];
    pv_string_id command = process->command == kernel_name ? 0 : process->command;
    return pv_profile_string(profile, command ?: process->tags[PV_TAG_APPLICATION] ?: kernel_name);
}
