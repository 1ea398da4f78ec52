#include "profile/view/view.h"

#include <string.h>

#include "base/text.h"
#include "profile/model/file_labels.h"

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
    if (view->full_filenames)
        return pv_profile_string(profile, frame->file);
    return view->is_strict ? pv_profile_string(profile, frame->short_file ?: frame->file)
                           : pv_file_labels_get(profile, frame);
}
