#include "resolve/stack/frame_names.h"

#include <string.h>

#include "base/hash.h"
#include "runtime/runtimes.h"

/* 2 MB of table. It starts anew at this size, so code without end cannot make it grow. */
enum {
    REMEMBERED_LIMIT = 90000
};

enum pv_frame_kind pv_frame_kind_of(enum pv_language language)
{
    static const enum pv_frame_kind kinds[] = {
        [PV_LANGUAGE_NONE] = PV_FRAME_NATIVE, [PV_LANGUAGE_PYTHON] = PV_FRAME_PYTHON,
        [PV_LANGUAGE_JAVA] = PV_FRAME_JAVA,   [PV_LANGUAGE_JAVASCRIPT] = PV_FRAME_JAVASCRIPT,
        [PV_LANGUAGE_RUBY] = PV_FRAME_RUBY,
    };
    return kinds[language];
}

bool pv_frame_kind_is_interpreted(enum pv_frame_kind kind)
{
    for (const struct pv_runtime_kind *const *runtime = pv_runtime_kinds; *runtime; runtime++)
        if ((*runtime)->frames && pv_frame_kind_of((*runtime)->language) == kind)
            return true;
    return false;
}

static pv_string_id shorten(struct pv_frame_names *names, struct pv_profile *profile,
                            struct pv_runtime *runtime, pv_string_id file)
{
    uint64_t *known = pv_map_slot(&names->short_files, file);
    if (!*known)
        *known = pv_profile_add_string(
            profile, runtime->kind->frames->shorten(runtime, pv_profile_string(profile, file)));
    return (pv_string_id)*known;
}

/* A name with a space was made up by a program, and its dots are its own. */
static const char *unqualified(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && dot[1] && !strchr(name, ' ') ? dot + 1 : name;
}

bool pv_frame_names_find(struct pv_frame_names *names, struct pv_profile *profile,
                         struct pv_runtime *runtime, const struct pv_runtime_frame *frame,
                         pv_frame_id *id)
{
    uint64_t key =
        frame->identity ^ pv_hash_word(pv_map_pair(frame->is_entry, (uint32_t)frame->position));
    const uint64_t *known = pv_map_find(&names->frames, key);
    if (known) {
        *id = (pv_frame_id)*known;
        return true;
    }
    struct pv_source_place place;
    if (!runtime->kind->frames->describe(runtime, frame, &place))
        return false;
    struct pv_frame named = {
        .name = pv_profile_add_string(profile, names->unqualifies ? unqualified(place.function)
                                                                  : place.function),
        .file = pv_profile_add_string(profile, place.file),
        .line = place.line,
        .first_line = place.first_line,
        .kind = pv_frame_kind_of(runtime->kind->language),
        .is_entry = frame->is_entry != 0,
    };
    named.short_file = shorten(names, profile, runtime, named.file);
    *id = pv_profile_add_frame(profile, &named);
    if (names->frames.count >= REMEMBERED_LIMIT)
        pv_map_clear(&names->frames);
    *pv_map_slot(&names->frames, key) = *id;
    return true;
}

void pv_frame_names_release(struct pv_frame_names *names)
{
    pv_map_release(&names->frames);
    pv_map_release(&names->short_files);
}
