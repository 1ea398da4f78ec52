#include "profile/view/known_function.h"

#include <string.h>

static bool ends_in(const char *text, const char *end, char separator)
{
    size_t length = strlen(text), wanted = strlen(end);
    return length >= wanted && strcmp(text + length - wanted, end) == 0 &&
           (length == wanted || text[length - wanted - 1] == separator);
}

bool pv_known_function_matches(struct pv_known_function known, const char *file, const char *name)
{
    return (!known.file || ends_in(file, known.file, '/')) &&
           (!known.name || ends_in(name, known.name, '.'));
}

bool pv_known_function_is(struct pv_known_function known, const struct pv_profile *profile,
                          const struct pv_frame *frame)
{
    return frame->kind == PV_FRAME_PYTHON &&
           pv_known_function_matches(known, pv_profile_string(profile, frame->file),
                                     pv_profile_string(profile, frame->name));
}
