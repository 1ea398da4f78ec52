#include "format/flamegraph/flamediff.h"

#include <inttypes.h>
#include <math.h>

#include "base/alloc.h"
#include "format/flamegraph/flame.h"
#include "profile/analysis/noise.h"

/* Widths are whole numbers. These many parts are far finer than a pixel at any useful zoom. */
static const double WHOLE_WIDTH = 1e9;

/* Orange and blue can be told apart with any common kind of colour blindness. They get stronger
 * with the change's part in the box. */
static const char *const rises[] = {"#ffd9b0", "#ffbd7a", "#ffa14a", "#f58420"};
static const char *const falls[] = {"#c7e0fb", "#a0c9f7", "#7ab2f2", "#559aeb"};
static const char NEUTRAL[] = "#e4e7ec";

static uint64_t width_of(const struct pv_flamediff *graph, size_t node, const double *scales)
{
    uint64_t width = 0;
    for (int side = 0; side < PV_SIDE_COUNT; side++)
        width += (uint64_t)((double)graph->trees[side].nodes.items[node].total * scales[side]);
    return width;
}

void pv_flamediff_init(struct pv_flamediff *graph, struct pv_comparison *comparison)
{
    *graph = (struct pv_flamediff){.comparison = comparison};
    double scales[PV_SIDE_COUNT], whole = 0;
    for (int side = 0; side < PV_SIDE_COUNT; side++) {
        pv_comparison_tree(comparison, side, PV_FLAME_DEPTH, &graph->trees[side]);
        scales[side] = pv_comparison_weight(comparison, comparison->measure, side);
        whole += scales[side] * (double)graph->trees[side].nodes.items[0].total;
    }
    for (int side = 0; side < PV_SIDE_COUNT; side++)
        scales[side] *= WHOLE_WIDTH / whole;
    size_t count = graph->trees[PV_BEFORE].nodes.count;
    for (size_t i = 0; i < count; i++) {
        struct pv_node node = graph->trees[PV_BEFORE].nodes.items[i];
        node.total = width_of(graph, i, scales);
        PV_PUSH(&graph->widths.nodes, node);
    }
    graph->strictness = pv_noise_strictness(PV_MIN(count, PV_FLAME_BOXES));
}

void pv_flamediff_release(struct pv_flamediff *graph)
{
    for (int side = 0; side < PV_SIDE_COUNT; side++)
        pv_tree_release(&graph->trees[side]);
    pv_tree_release(&graph->widths);
}

static void put_facts(const struct pv_flame *flame)
{
    const struct pv_flamediff *graph = flame->context;
    pv_flame_put_value(flame->out, &graph->comparison->both, false);
    fputs("A: ", flame->out);
    pv_flame_put_run(flame->out, flame->captions->profile,
                     &graph->comparison->sides[PV_BEFORE].run);
    fputs("\u2003→\u2003B: ", flame->out);
    pv_flame_put_run(flame->out, flame->captions->profile, &graph->comparison->sides[PV_AFTER].run);
    if (graph->comparison->sides[PV_BEFORE].idle_samples ||
        graph->comparison->sides[PV_AFTER].idle_samples)
        fputs(" · without idle threads", flame->out);
}

static void put_legend(const struct pv_flame *flame)
{
    const struct pv_flamediff *graph = flame->context;
    fprintf(flame->out, "<tspan class=\"share\">Total %s</tspan>",
            pv_comparison_measure_name(graph->comparison));
    pv_flame_put_swatch(flame->out, rises[2], "rose");
    pv_flame_put_swatch(flame->out, falls[2], "fell");
    pv_flame_put_swatch(flame->out, NEUTRAL,
                        pv_comparison_has_noise(graph->comparison) ? "within noise" : "the same");
    fputs("<tspan class=\"share\">\u2003Width is the mean of A and B</tspan>", flame->out);
}

static const char *colour_of(const struct pv_change *change)
{
    if (!pv_change_is_sure(change))
        return NEUTRAL;
    double larger = PV_MAX(change->values[PV_BEFORE], change->values[PV_AFTER]);
    size_t shades = PV_COUNT(rises);
    size_t shade = (size_t)(fabs(change->difference) / larger * (double)shades);
    return (change->difference > 0 ? rises : falls)[PV_MIN(shade, shades - 1)];
}

static void paint(const struct pv_flame *flame, size_t node, struct pv_flame_box *box)
{
    const struct pv_flamediff *graph = flame->context;
    const struct pv_comparison *comparison = graph->comparison;
    const struct pv_node *a = &graph->trees[PV_BEFORE].nodes.items[node];
    const struct pv_node *b = &graph->trees[PV_AFTER].nodes.items[node];
    struct pv_change change = pv_comparison_change(
        comparison, comparison->measure, (uint64_t[]){a->total, b->total}, graph->strictness);
    PV_AUTO(pv_text) difference = {0};
    pv_comparison_describe(comparison, comparison->measure, change.difference, PV_FIGURE_DIFFERENCE,
                           &difference);
    const char *fate = !a->total ? "new " : !b->total ? "gone " : "";
    bool is_sure = pv_change_is_sure(&change);

    box->colour = colour_of(&change);
    if (is_sure)
        pv_text_printf(&box->mark, " %s%s", fate, pv_text_string(&difference));
    pv_flame_add_amounts(&comparison->both, (uint64_t[]){a->total, b->total}, PV_SIDE_COUNT, box);
    pv_text_printf(&box->counts, ", %s%s%s", fate, pv_text_string(&difference),
                   is_sure || !pv_comparison_has_noise(comparison) ? "" : ", within noise");
    pv_text_printf(&box->attributes,
                   " data-width=\"%" PRIu64 "\" data-own=\"%" PRIu64 " %" PRIu64
                   "\" data-mark=\"%s\"%s",
                   flame->tree->nodes.items[node].total, a->own, b->own, pv_text_string(&box->mark),
                   is_sure ? "" : " class=\"muted\"");
}

void pv_flamediff_write(FILE *out, const struct pv_flamediff *graph)
{
    const struct pv_comparison_side *sides = graph->comparison->sides;
    PV_AUTO_FREE char *title = pv_sprintf("%s → %s", sides[PV_BEFORE].name, sides[PV_AFTER].name);
    pv_flame_write(&(struct pv_flame){
        .out = out,
        .captions = &graph->comparison->captions,
        .tree = &graph->widths,
        .title = title,
        .if_empty = "No samples.",
        .put_facts = put_facts,
        .put_legend = put_legend,
        .paint = paint,
        .context = graph,
    });
}
