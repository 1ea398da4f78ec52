#include "profile/view/view.h"

#include <string.h>

#include "base/text.h"

int32_t pv_view_line(const struct pv_view *view, const struct pv_frame *frame)
{
    if (view->lines == PV_LINES_NONE || !frame->file)
        return 0;
    return view->lines == PV_LINES_FUNCTION ? frame->first_line : frame->line;
}

const char *pv_view_place(const struct pv_view *view, const struct pv_profile *profile,
                          const struct pv_frame *frame)
{
    if (!frame->file) {
        const char *library = pv_base_name(pv_profile_string(profile, frame->module));
        if (view->is_strict)
            return *library ? library : "?";
        /* An unnamed frame reads "library+0xOFFSET" already. */
        const char *name = pv_profile_string(profile, frame->name);
        size_t length = strlen(library);
        return strncmp(name, library, length) == 0 && name[length] == '+' ? "" : library;
    }
    bool is_short = frame->short_file && !view->full_filenames;
    return pv_profile_string(profile, is_short ? frame->short_file : frame->file);
}
