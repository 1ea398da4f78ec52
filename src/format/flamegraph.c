/* The flame graph: one SVG that is complete as a picture, and that its script makes interactive. */
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/embed.h"
#include "base/hash.h"
#include "format/svg_text.h"
#include "format/writers.h"
#include "profile/run.h"
#include "profile/tree.h"

PV_EMBED(pv_flamegraph_style, PV_WEB_DIR "/flamegraph.css");
PV_EMBED(pv_flamegraph_script, PV_WEB_DIR "/flamegraph.js");

/* Past these, a browser takes seconds to open the file. */
enum {
    MOST_FRAMES_DEEP = 300,
    MOST_BOXES = 12000,
    MOST_TITLE_COLUMNS = 400,
};

/* In pixels, or in columns of the fonts in flamegraph.css. */
enum {
    WIDTH = 1200,
    MARGIN = 16,
    HEADER_HEIGHT = 68,
    LEGEND_BASELINE = HEADER_HEIGHT + 26,
    GRAPH_TOP = HEADER_HEIGHT + 42,
    ROW_HEIGHT = 21,
    LEAST_ROWS = 4,
    LABEL_INSET = 5,
    LABEL_BASELINE = 14,
    NOTE_HEIGHT = 18,
    COMMAND_COLUMNS = 110,
};
static const double LABEL_COLUMN = 6.65;
static const double THINNEST_BOX = 0.2;

static const struct {
    const char *legend;
    const char *shades[4];
} palette[PV_ORIGIN_COUNT] = {
    [PV_ORIGIN_PROGRAM] = {"your code", {"#ffa552", "#ffb765", "#ff9759", "#ffc56e"}},
    [PV_ORIGIN_PACKAGE] = {"packages", {"#62cdb4", "#7dd8bd", "#6fd0c6", "#93dfc0"}},
    [PV_ORIGIN_STANDARD_LIBRARY] = {"standard library",
                                    {"#8cbcf7", "#a1c9fa", "#93c6f2", "#aec9fb"}},
    [PV_ORIGIN_NATIVE] = {"native", {"#bba4f5", "#c8b5f8", "#c4a6ef", "#d2c1f9"}},
    [PV_ORIGIN_KERNEL] = {"kernel", {"#f58ea8", "#f8a3b8", "#f398be", "#fab0be"}},
    [PV_ORIGIN_MARKER] = {"[markers]", {"#b9bfc9", "#c3c8d1", "#b9bfc9", "#c3c8d1"}},
    [PV_ORIGIN_GROUP] = {NULL, {"#e4e7ec", "#e4e7ec", "#e4e7ec", "#e4e7ec"}},
};

struct graph {
    FILE *out;
    const struct pv_profile *profile;
    struct pv_labels labels;
    struct pv_tree tree;
    uint64_t samples;
    uint64_t least_samples; /* of a node that gets a box */
    uint32_t rows;
};

static void graph_release(struct graph *graph)
{
    pv_tree_release(&graph->tree);
    pv_labels_release(&graph->labels);
}

static int largest_first(const void *left, const void *right)
{
    return PV_COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

static uint64_t least_samples_shown(const struct pv_tree *tree)
{
    if (tree->nodes.count <= MOST_BOXES)
        return 1;
    PV_AUTO_FREE uint64_t *totals = pv_alloc(tree->nodes.count, sizeof(*totals));
    for (size_t i = 0; i < tree->nodes.count; i++)
        totals[i] = tree->nodes.items[i].total;
    qsort(totals, tree->nodes.count, sizeof(*totals), largest_first);
    return PV_MIN(totals[MOST_BOXES] + 1, totals[0]);
}

static void measure(struct graph *graph)
{
    graph->samples = graph->tree.nodes.items[0].total;
    graph->least_samples = least_samples_shown(&graph->tree);
    graph->rows = LEAST_ROWS;
    PV_EACH (node, &graph->tree.nodes)
        if (node->total >= graph->least_samples)
            graph->rows = PV_MAX(graph->rows, node->depth + 1);
}

static double share_of(const struct graph *graph, uint64_t samples)
{
    return (double)samples / (double)graph->samples;
}

/* A file that was read may tell only some of them. */
static void put_facts(FILE *out, const struct pv_run *run, uint64_t samples)
{
    fprintf(out, "%" PRIu64 " sample%s", samples, samples == 1 ? "" : "s");
    if (run->duration)
        fprintf(out, " in %.1f s", pv_run_seconds(run));
    if (run->mode != PV_MODE_UNKNOWN)
        fprintf(out, " · %s mode", pv_mode_names[run->mode]);
    if (!pv_run_kept_rate(run))
        fprintf(out, " · %.0f of %" PRIu32 " Hz", pv_run_achieved_rate(run), run->rate);
    else if (run->rate)
        fprintf(out, " · %" PRIu32 " Hz", run->rate);
    PV_AUTO(pv_text) losses = {0};
    pv_run_describe_losses(run, &losses);
    if (pv_text_length(&losses))
        fprintf(out, " · <tspan>%s</tspan>", pv_text_string(&losses));
    else if (run->engine)
        fputs(" · nothing lost", out);
}

static void put_header(const struct graph *graph)
{
    FILE *out = graph->out;
    const struct pv_run *run = &graph->profile->run;
    PV_AUTO(pv_text) command = {0};
    pv_text_add_escaped(&command, pv_profile_string(graph->profile, run->command),
                        PV_ESCAPE_TERMINAL);
    fprintf(out, "<rect id=\"header\" width=\"100%%\" height=\"%d\"/>\n", HEADER_HEIGHT);
    fprintf(out, "<text id=\"brand\" x=\"100%%\" dx=\"-%d\" y=\"30\">pitviper</text>\n", MARGIN);
    fprintf(out, "<text id=\"command\" x=\"%d\" y=\"30\">", MARGIN);
    pv_svg_text_put(out, pv_text_string(&command), pv_text_length(&command), COMMAND_COLUMNS);

    fprintf(out, "</text>\n<text id=\"facts\" x=\"%d\" y=\"52\">", MARGIN);
    put_facts(out, run, graph->samples);
    fputs("</text>\n", out);
}

static void put_legend(const struct graph *graph)
{
    bool occurs[PV_ORIGIN_COUNT] = {0};
    uint64_t own[PV_ORIGIN_COUNT] = {0};
    PV_EACH (node, &graph->tree.nodes) {
        enum pv_origin origin = pv_labels_get(&graph->labels, node->label)->origin;
        occurs[origin] = true;
        own[origin] += node->own;
    }
    fprintf(graph->out, "<text id=\"legend\" x=\"%d\" y=\"%d\">", MARGIN, LEGEND_BASELINE);
    if (graph->samples)
        fputs("<tspan class=\"share\">Own time in</tspan>", graph->out);
    for (int origin = 0; origin < PV_ORIGIN_COUNT; origin++) {
        if (!occurs[origin] || !palette[origin].legend)
            continue;
        fprintf(graph->out,
                "<tspan class=\"swatch\" dx=\"%d\" fill=\"%s\">■</tspan> %s "
                "<tspan class=\"share\">%.0f%%</tspan>",
                MARGIN, palette[origin].shades[0], palette[origin].legend,
                100 * share_of(graph, own[origin]));
    }
    fputs("</text>\n", graph->out);
}

/* By name, so that a function has one colour on all its lines and in every graph. */
static const char *colour_of(const struct pv_label *label)
{
    uint64_t hash = pv_hash_bytes(label->text, label->name_size, 0);
    return palette[label->origin].shades[hash % PV_COUNT(palette[0].shades)];
}

/* `start` is the number of samples to the box's left. */
static void put_box(const struct graph *graph, const struct pv_node *node, uint64_t start)
{
    FILE *out = graph->out;
    const struct pv_label *label = pv_labels_get(&graph->labels, node->label);
    double x = MARGIN + share_of(graph, start) * (WIDTH - 2 * MARGIN);
    double width = share_of(graph, node->total) * (WIDTH - 2 * MARGIN);
    uint32_t y = GRAPH_TOP + node->depth * ROW_HEIGHT;

    fprintf(out, "<g data-start=\"%" PRIu64 "\" data-own=\"%" PRIu64 "\"%s><title>", start,
            node->own, width < THINNEST_BOX ? " display=\"none\"" : "");
    pv_svg_text_put(out, label->text, strlen(label->text), MOST_TITLE_COLUMNS);
    fprintf(out, " (%" PRIu64 " samples, %.2f%%)</title>", node->total,
            100 * share_of(graph, node->total));
    fprintf(out, "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" rx=\"3\" fill=\"%s\"/>", x,
            y, width - PV_MIN(1, width / 4), ROW_HEIGHT - 1, colour_of(label));
    fprintf(out, "<text x=\"%.1f\" y=\"%u\">", x + LABEL_INSET, y + LABEL_BASELINE);
    pv_svg_text_put(out, label->text, label->name_size,
                    (size_t)(PV_MAX(0, width - 2 * LABEL_INSET) / LABEL_COLUMN));
    fputs("</text></g>\n", out);
}

static void put_boxes(const struct graph *graph)
{
    fprintf(graph->out,
            "<g id=\"frames\" data-margin=\"%d\" data-inset=\"%d\" data-column=\"%g\" "
            "data-thinnest=\"%g\" data-least=\"%" PRIu64 "\">\n",
            MARGIN, LABEL_INSET, LABEL_COLUMN, THINNEST_BOX, graph->least_samples);
    PV_AUTO_FREE uint64_t *next_start = pv_alloc(graph->rows + 1, sizeof(*next_start));
    for (size_t i = 0; i < graph->tree.nodes.count;) {
        const struct pv_node *node = &graph->tree.nodes.items[i];
        uint64_t start = next_start[node->depth];
        next_start[node->depth] += node->total;
        if (node->total < graph->least_samples) {
            i = node->end;
            continue;
        }
        put_box(graph, node, start);
        next_start[node->depth + 1] = start;
        i++;
    }
    fputs("</g>\n", graph->out);
}

static void put_notes(const struct graph *graph, uint32_t height)
{
    bool hides_waits = graph->profile->run.mode != PV_MODE_WALL;
    if (graph->samples == 0)
        fprintf(graph->out, "<text id=\"empty\" x=\"50%%\" y=\"%d\">No samples.%s</text>\n",
                GRAPH_TOP + ROW_HEIGHT,
                hides_waits ? " To see where the program waits, record with --mode wall." : "");
    if (graph->least_samples > 1)
        fprintf(graph->out,
                "<text id=\"note\" x=\"%d\" y=\"%u\">Frames of fewer than %" PRIu64
                " samples are left out. Their callers still count them.</text>\n",
                MARGIN, height - MARGIN, graph->least_samples);
}

void pv_flamegraph_write(FILE *out, const struct pv_profile *profile, const struct pv_view *view)
{
    PV_AUTO(graph) graph = {.out = out, .profile = profile};
    pv_labels_init(&graph.labels, profile, view, PV_ESCAPE_TERMINAL);
    pv_tree_build(&graph.tree, &graph.labels, MOST_FRAMES_DEEP);
    measure(&graph);

    uint32_t height = GRAPH_TOP + graph.rows * ROW_HEIGHT + MARGIN;
    if (graph.least_samples > 1)
        height += NOTE_HEIGHT;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
            "viewBox=\"0 0 %d %u\">\n<style><![CDATA[\n%s]]></style>\n"
            "<rect id=\"paper\" width=\"100%%\" height=\"100%%\"/>\n",
            WIDTH, height, WIDTH, height, pv_flamegraph_style);
    put_header(&graph);
    put_legend(&graph);
    put_boxes(&graph);
    put_notes(&graph, height);
    if (graph.samples)
        fprintf(out, "<script><![CDATA[\n%s]]></script>\n", pv_flamegraph_script);
    fputs("</svg>\n", out);
}
