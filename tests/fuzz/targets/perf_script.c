/* The text of `perf script`. An input is a command, then the file. */
#include "format/table.h"
#include "profile_file.h"

bool fuzz_one(struct pv_cursor input)
{
    struct fuzz_command command = fuzz_take_command(&input);
    return pv_perf_script_reader.recognises(input) && fuzz_profile_file(command, input);
}
