/* The flame graph of one profile, coloured by whose code each frame is. */
#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "format/flamegraph/flame.h"
#include "format/table.h"
#include "profile/analysis/workers.h"
#include "profile/model/values.h"
#include "profile/view/notes.h"

enum {
    HOT_LINES = 3
};

/* A box has the colour of its origin, but for the markers that stand for waiting. */
enum {
    WAITING = PV_ORIGIN_COUNT,
    COLOUR_COUNT
};

static const struct {
    const char *legend;
    const char *shades[4];
} palette[COLOUR_COUNT] = {
    [PV_ORIGIN_PROGRAM] = {"your code", {"#ffa552", "#ffb765", "#ff9759", "#ffc56e"}},
    [PV_ORIGIN_PACKAGE] = {"packages", {"#62cdb4", "#7dd8bd", "#6fd0c6", "#93dfc0"}},
    [PV_ORIGIN_STANDARD_LIBRARY] = {"standard library",
                                    {"#8cbcf7", "#a1c9fa", "#93c6f2", "#aec9fb"}},
    [PV_ORIGIN_NATIVE] = {"native", {"#bba4f5", "#c8b5f8", "#c4a6ef", "#d2c1f9"}},
    [PV_ORIGIN_KERNEL] = {"kernel", {"#f58ea8", "#f8a3b8", "#f398be", "#fab0be"}},
    [PV_ORIGIN_MARKER] = {"[markers]", {"#b9bfc9", "#c3c8d1", "#b9bfc9", "#c3c8d1"}},
    [PV_ORIGIN_GROUP] = {NULL, {"#e4e7ec", "#e4e7ec", "#e4e7ec", "#e4e7ec"}},
    [WAITING] = {"[wait markers]",
                 {PV_FLAME_WAITING, PV_FLAME_WAITING, PV_FLAME_WAITING, PV_FLAME_WAITING}},
};

static int palette_row(const struct pv_caption *caption)
{
    bool waits =
        caption->origin == PV_ORIGIN_MARKER && (strcmp(caption->name, "[gil wait]") == 0 ||
                                                strcmp(caption->name, PV_SPINNING_MARKER) == 0);
    return waits ? WAITING : (int)caption->origin;
}

static double percent_of(const struct pv_flame *flame, uint64_t samples)
{
    return 100 * ((double)samples / (double)flame->tree->nodes.items[0].total);
}

static void put_facts(const struct pv_flame *flame)
{
    pv_flame_put_value(flame->out, flame->captions->profile, true);
    pv_flame_put_run(flame->out, flame->captions->profile, &flame->captions->profile->run);
}

/* How much ends in each colour, among the samples that the hottest lines are of. */
struct legend {
    uint64_t own[COLOUR_COUNT], whole;
};

static struct legend measure_legend(const struct pv_hot_lines *hot, struct pv_captions *captions)
{
    const struct pv_profile *profile = captions->profile;
    struct legend legend = {0};
    PV_EACH (total, &profile->totals) {
        uint64_t amount = pv_values_shown(profile, total);
        if (!amount ||
            (!captions->view.is_strict && pv_hot_lines_part(hot, total) != PV_HOT_THREADS))
            continue;
        int row = PV_ORIGIN_MARKER;
        if (total->stack) {
            pv_caption_id leaf =
                pv_captions_of_frame(captions, profile->stacks.items[total->stack].frame);
            row = palette_row(pv_captions_get(captions, leaf));
        }
        legend.own[row] += amount;
        legend.whole += amount;
    }
    return legend;
}

/* Names the colours that occur, each with its share. */
static void put_legend(const struct pv_flame *flame)
{
    const struct legend *legend = flame->context;
    bool occurs[COLOUR_COUNT] = {0};
    PV_EACH (node, &flame->tree->nodes)
        occurs[palette_row(pv_captions_get(flame->captions, node->caption))] = true;
    if (legend->whole)
        fprintf(flame->out, "<tspan class=\"share\">Own %s in</tspan>",
                flame->captions->profile->shown_value < PV_FIRST_STORED_VALUE ? "time" : "amount");
    for (int row = 0; row < COLOUR_COUNT; row++) {
        if (!occurs[row] || !palette[row].legend)
            continue;
        pv_flame_put_swatch(flame->out, palette[row].shades[0], palette[row].legend);
        if (legend->whole)
            fprintf(flame->out, "<tspan class=\"share\">%.0f%%</tspan>",
                    100 * (double)legend->own[row] / (double)legend->whole);
    }
}

/* By name, so that a function has one colour on all its lines and in every graph. */
static const char *colour_of(const struct pv_caption *caption)
{
    uint64_t hash = pv_hash_bytes(caption->text, caption->name_size, 0);
    return palette[palette_row(caption)].shades[hash % PV_COUNT(palette[0].shades)];
}

static void paint(const struct pv_flame *flame, size_t index, struct pv_flame_box *box)
{
    const struct pv_node *node = &flame->tree->nodes.items[index];
    box->colour = colour_of(pv_captions_get(flame->captions, node->caption));
    pv_flame_add_amounts(flame->captions->profile, &node->total, 1, box);
    pv_text_printf(&box->counts, ", %.2f%%", percent_of(flame, node->total));
    pv_text_printf(&box->attributes, " data-own=\"%" PRIu64 "\"", node->own);
}

static void move_line(struct pv_text *line, struct pv_text *headline)
{
    pv_text_add_escaped(headline, pv_text_string(line), PV_ESCAPE_TERMINAL);
    pv_text_add(headline, pv_text_length(line) ? "\n" : "");
    pv_text_cut(line, 0);
}

static void make_headline(const struct pv_hot_lines *hot, const struct pv_view *view,
                          struct pv_text *headline)
{
    const struct pv_profile *profile = hot->blame.profile;
    const struct pv_hot_list *list = &hot->parts[PV_HOT_THREADS];
    PV_AUTO(pv_text) line = {0};
    for (size_t i = 0; i < pv_hot_lines_count_shown(hot, PV_HOT_THREADS, view, HOT_LINES); i++) {
        size_t length = pv_text_length(&line);
        pv_text_printf(&line, "%s%.1f%% ", i ? " · " : "Hottest lines: ",
                       100 * (double)list->ranked.items[i].amount / (double)list->whole);
        pv_notes_line(profile, view, list->ranked.items[i].frame, &line);
        if (i && pv_text_length(&line) > PV_FLAME_HEADLINE_COLUMNS) {
            pv_text_cut(&line, length);
            break;
        }
    }
    move_line(&line, headline);
    pv_notes_idle(hot, view, &line);
    pv_text_add(&line, pv_text_length(&line) ? " Only the graph has them." : "");
    move_line(&line, headline);
    pv_notes_joined(profile, &line);
    move_line(&line, headline);
}

void pv_flamegraph_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    PV_AUTO(pv_hot_lines) hot = {0};
    pv_hot_lines_init(&hot, profile);
    PV_AUTO(pv_text) headline = {0};
    if (!view->is_strict)
        make_headline(&hot, view, &headline);
    PV_AUTO(pv_captions) captions = {0};
    PV_AUTO(pv_tree) tree = {0};
    pv_captions_init(&captions, profile, view, PV_ESCAPE_TERMINAL);
    pv_tree_build(&tree, &captions, PV_FLAME_DEPTH);
    struct legend legend = measure_legend(&hot, &captions);
    pv_flame_write(&(struct pv_flame){
        .out = out,
        .captions = &captions,
        .tree = &tree,
        .has_widths_in_amounts = true,
        .title = pv_profile_string(profile, profile->run.command),
        .headline = pv_text_string(&headline),
        .if_empty = profile->shown_value >= PV_FIRST_STORED_VALUE
                        ? "No sample has any of this value."
                    : profile->run.mode == PV_MODE_WALL
                        ? "No samples."
                        : "No samples. To see where the program waits, record with --mode wall.",
        .put_facts = put_facts,
        .put_legend = put_legend,
        .paint = paint,
        .context = &legend,
    });
}
