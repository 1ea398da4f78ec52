/* Collapsed stacks in each dialect, and gzip. An input is a command, then the file. */
#include "profile_file.h"

bool fuzz_one(struct pv_cursor input)
{
    struct fuzz_command command = fuzz_take_command(&input);
    return fuzz_profile_file(command, input);
}
