#include "profile/analysis/checkouts.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "profile/model/file_labels.h"
#include "profile/view/origin.h"

enum {
    MOST_PARTS = 32, /* of the end of a path that are compared */
    LONGEST_PATH = 4096,
    EARLIER = 1, /* bits for the sides that have a file */
    LATER = 2,
    BOTH = EARLIER | LATER,
};

struct file {
    pv_string_id id;
    const char *path;
    size_t parts, least_parts; /* of the path, and of the end that its twin must share */
    uint8_t sides;
    bool is_mine, is_paired;
};

/* The files whose paths end alike. */
struct group {
    size_t count, unpaired[2];
    struct file *last[2]; /* that is unpaired, of each side */
};

struct pair {
    struct file *files[2];
    size_t roots[2]; /* their lengths */
    uint32_t move;   /* from the one root to the other */
    bool has_rivals;
};

struct move {
    size_t votes;
    bool is_known; /* a pair has shown it */
};

struct matching {
    struct pv_profile *both;
    PV_ARRAY(struct file) files;
    struct pv_intern trees[2]; /* the folders of each side that are known to be paired */
    struct pv_intern move_ids;
    PV_ARRAY(struct move) moves;
};

static void matching_release(struct matching *matching)
{
    PV_ARRAY_RELEASE(&matching->files);
    pv_intern_release(&matching->trees[0]);
    pv_intern_release(&matching->trees[1]);
    pv_intern_release(&matching->move_ids);
    PV_ARRAY_RELEASE(&matching->moves);
}

static size_t count_parts(const char *path)
{
    size_t count = 1;
    for (; (path = strchr(path, '/')); path++)
        count++;
    return count;
}

/* The path has at least so many. */
static const char *last_parts(const struct file *file, size_t parts)
{
    const char *rest = file->path;
    for (size_t skipped = parts; skipped < file->parts; skipped++)
        rest = strchr(rest, '/') + 1;
    return rest;
}

/* Other tools' files have either whole paths or short names, but not both. */
static const char *short_name_of(const struct pv_profile *profile, const struct pv_frame *frame)
{
    const char *path = pv_profile_string(profile, frame->file);
    if (frame->short_file && frame->short_file != frame->file)
        return pv_profile_string(profile, frame->short_file);
    const char *packages = strstr(path, "-packages/");
    return *path != '/' ? path : packages ? strchr(packages, '/') + 1 : pv_base_name(path);
}

static struct file describe_file(const struct pv_profile *both, const struct pv_frame *frame)
{
    const char *path = pv_profile_string(both, frame->file);
    return (struct file){
        .id = frame->file,
        .path = path,
        .parts = strlen(path) <= LONGEST_PATH ? count_parts(path) : 0,
        .least_parts = count_parts(short_name_of(both, frame)),
        .is_mine = pv_origin_of(both, frame) == PV_ORIGIN_PROGRAM,
    };
}

static void list_files(struct matching *matching, size_t border)
{
    const struct pv_profile *both = matching->both;
    PV_AUTO_FREE uint8_t *sides = pv_alloc(both->stacks.count, sizeof(*sides));
    PV_AUTO_FREE uint32_t *places = pv_alloc(pv_intern_count(&both->strings), sizeof(*places));
    for (size_t i = 0; i < both->totals.count; i++)
        sides[both->totals.items[i].stack] |= i < border ? EARLIER : LATER;
    for (size_t id = both->stacks.count - 1; id > 0; id--) {
        const struct pv_frame *frame = pv_profile_frame(both, both->stacks.items[id].frame);
        sides[both->stacks.items[id].caller] |= sides[id];
        if (!frame->file || !sides[id])
            continue;
        if (!places[frame->file]) {
            PV_PUSH(&matching->files, describe_file(both, frame));
            places[frame->file] = (uint32_t)matching->files.count;
        }
        matching->files.items[places[frame->file] - 1].sides |= sides[id];
    }
}

/* A file that has one path on both sides shows that its folder has not moved. */
static void pair_unmoved(struct matching *matching)
{
    PV_EACH (file, &matching->files) {
        file->is_paired = file->sides == BOTH;
        size_t folder = (size_t)(pv_base_name(file->path) - file->path);
        for (int side = 0; side < 2 && file->is_paired && file->is_mine; side++)
            pv_intern_add(&matching->trees[side], file->path, folder);
    }
}

static struct pair propose(struct matching *matching, const struct group *group, size_t parts)
{
    struct pair pair = {{group->last[0], group->last[1]}, .has_rivals = group->count > 2};
    PV_AUTO(pv_text) roots = {0};
    for (int side = 0; side < 2; side++) {
        const struct file *file = pair.files[side];
        pair.roots[side] = (size_t)(last_parts(file, parts) - file->path);
        pv_text_add_bytes(&roots, file->path, pair.roots[side]);
        pv_text_add_bytes(&roots, "", 1);
    }
    pair.move = pv_intern_add(&matching->move_ids, pv_text_string(&roots), pv_text_length(&roots));
    if (pair.move == matching->moves.count)
        PV_PUSH(&matching->moves, (struct move){0});
    matching->moves.items[pair.move].votes += !pair.has_rivals;
    return pair;
}

static bool is_within_a_tree(const struct matching *matching, const struct pair *pair, int side)
{
    const char *path = pair->files[side]->path;
    uint32_t id;
    for (size_t length = 1; length < pair->roots[side]; length++)
        if (path[length - 1] == '/' && pv_intern_find(&matching->trees[side], path, length, &id))
            return true;
    return false;
}

static bool is_credible(const struct matching *matching, const struct pair *pair, size_t parts)
{
    const struct move *move = &matching->moves.items[pair->move];
    if (move->is_known || move->votes > 1)
        return true;
    if (!pair->files[1]->is_mine)
        return true;
    bool is_nested =
        parts == 1 && is_within_a_tree(matching, pair, 0) && is_within_a_tree(matching, pair, 1);
    return !pair->has_rivals && !is_nested;
}

static void unite(struct matching *matching, const struct pair *pair)
{
    matching->moves.items[pair->move].is_known = true;
    for (int side = 0; side < 2; side++) {
        pair->files[side]->is_paired = true;
        if (pair->files[side]->is_mine)
            pv_intern_add(&matching->trees[side], pair->files[side]->path, pair->roots[side]);
    }
    pv_file_labels_unite(matching->both, pair->files[0]->id, pair->files[1]->id,
                         pair->files[1]->path + pair->roots[1]);
}

static int outermost_first(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    return PV_COMPARE(a->roots[0], b->roots[0]) ?: PV_COMPARE(a->has_rivals, b->has_rivals)
                                                ?: PV_COMPARE(a->files[0]->id, b->files[0]->id);
}

static void pair_by_ending(struct matching *matching, size_t parts)
{
    PV_AUTO(pv_intern) endings = {0};
    PV_AUTO_FREE struct group *groups = pv_alloc(matching->files.count, sizeof(*groups));
    PV_EACH (file, &matching->files) {
        if (file->parts < parts || file->least_parts > parts)
            continue;
        const char *ending = last_parts(file, parts);
        struct group *group = &groups[pv_intern_add(&endings, ending, strlen(ending))];
        group->count++;
        if (!file->is_paired) {
            group->unpaired[file->sides == LATER]++;
            group->last[file->sides == LATER] = file;
        }
    }
    PV_AUTO_ARRAY PV_ARRAY(struct pair) pairs = {0};
    for (const struct group *group = groups; group < groups + pv_intern_count(&endings); group++)
        if (group->unpaired[0] == 1 && group->unpaired[1] == 1)
            PV_PUSH(&pairs, propose(matching, group, parts));
    PV_SORT(&pairs, outermost_first);
    PV_EACH (pair, &pairs)
        if (is_credible(matching, pair, parts))
            unite(matching, pair);
}

void pv_checkouts_unite(struct pv_profile *both, size_t border)
{
    PV_AUTO(matching) matching = {.both = both};
    list_files(&matching, border);
    pair_unmoved(&matching);
    for (size_t parts = MOST_PARTS; parts > 0; parts--)
        pair_by_ending(&matching, parts);
}
