#include "profile/model/file_labels.h"

#include <string.h>

#include "base/alloc.h"

enum {
    MOST_FOLDERS = 32 /* that are added one by one; then comes the whole path */
};

struct pv_file_labels {
    struct pv_map by_file; /* pointers into the profile's strings */
    struct pv_intern taken;
    struct pv_map twins, endings; /* by file, and by twin */
    pv_frame_id frames_seen;
};

struct candidate {
    pv_string_id file;
    const char *path, *label;
    uint32_t key; /* of the label, in this round */
};

struct candidates {
    PV_ARRAY(struct candidate) all;
};

struct pv_file_labels *pv_file_labels_new(void)
{
    return PV_NEW(struct pv_file_labels);
}

void pv_file_labels_free(struct pv_file_labels *labels)
{
    if (!labels)
        return;
    pv_map_release(&labels->by_file);
    pv_intern_release(&labels->taken);
    pv_map_release(&labels->twins);
    pv_map_release(&labels->endings);
    free(labels);
}

void pv_file_labels_unite(struct pv_profile *profile, pv_string_id file, pv_string_id twin,
                          const char *ending)
{
    *pv_map_slot(&profile->file_labels->twins, file) = twin;
    pv_map_set_pointer(&profile->file_labels->endings, twin, ending);
}

static const char *with_another_folder(const char *path, const char *label)
{
    size_t length = strlen(path), shown = strlen(label);
    if (shown >= length || strcmp(path + length - shown, label) != 0)
        return path;
    const char *slash = memrchr(path, '/', length - shown - 1);
    return slash ? slash + 1 : path;
}

/* Gives their labels to those that have no rival, and lengthens the others'. */
static void settle_round(struct pv_file_labels *labels, struct candidates *candidates, bool is_last)
{
    PV_AUTO(pv_intern) wanted = {0};
    PV_AUTO_FREE uint32_t *claims = pv_alloc(candidates->all.count, sizeof(*claims));
    PV_EACH (candidate, &candidates->all) {
        size_t size = strlen(candidate->label);
        uint32_t id;
        candidate->key = pv_intern_add(&wanted, candidate->label, size);
        claims[candidate->key] += 1 + pv_intern_find(&labels->taken, candidate->label, size, &id);
    }
    size_t kept = 0;
    PV_EACH (candidate, &candidates->all) {
        if (claims[candidate->key] > 1 && candidate->label != candidate->path) {
            candidate->label =
                is_last ? candidate->path : with_another_folder(candidate->path, candidate->label);
            candidates->all.items[kept++] = *candidate;
        } else {
            pv_intern_add(&labels->taken, candidate->label, strlen(candidate->label));
            pv_map_set_pointer(&labels->by_file, candidate->file, candidate->label);
        }
    }
    candidates->all.count = kept;
}

static void label_new_files(const struct pv_profile *profile, struct pv_file_labels *labels)
{
    struct candidates candidates = {0};
    for (; labels->frames_seen < pv_intern_count(&profile->frames); labels->frames_seen++) {
        const struct pv_frame *frame = pv_profile_frame(profile, labels->frames_seen);
        if (!frame->file || pv_map_find(&labels->by_file, frame->file) ||
            pv_map_find(&labels->twins, frame->file))
            continue;
        const char *path = pv_profile_string(profile, frame->file);
        const char *label = frame->short_file && frame->short_file != frame->file
                                ? pv_profile_string(profile, frame->short_file)
                                : pv_map_pointer(&labels->endings, frame->file) ?: path;
        pv_map_set_pointer(&labels->by_file, frame->file, label);
        /* Collapsed stacks have only short names, each of which may well be of a known file. */
        if (frame->short_file || *path == '/')
            PV_PUSH(&candidates.all, (struct candidate){frame->file, path, .label = label});
    }
    for (int round = 0; candidates.all.count; round++)
        settle_round(labels, &candidates, round >= MOST_FOLDERS);
    PV_ARRAY_RELEASE(&candidates.all);
}

const char *pv_file_labels_get(const struct pv_profile *profile, const struct pv_frame *frame)
{
    struct pv_file_labels *labels = profile->file_labels;
    if (labels->frames_seen < pv_intern_count(&profile->frames))
        label_new_files(profile, labels);
    const uint64_t *twin = pv_map_find(&labels->twins, frame->file);
    return pv_map_pointer(&labels->by_file, twin ? *twin : frame->file)
               ?: pv_profile_string(profile, frame->short_file ?: frame->file);
}
