#include "format/flamegraph/flame.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/embed.h"
#include "format/flamegraph/svg_text.h"
#include "format/io/escaped.h"
#include "profile/model/heap.h"
#include "profile/model/values.h"

PV_EMBED(pv_flamegraph_style, PV_WEB_DIR "/flamegraph/style.css");
PV_EMBED(pv_flamegraph_script, PV_FLAMEGRAPH_SCRIPT);

enum {
    MOST_TITLE_COLUMNS = 400
};

/* In pixels, or in columns of the fonts in web/flamegraph/style.css. */
enum {
    WIDTH = 1200,
    MARGIN = 16,
    HEADER_HEIGHT = 68,
    LEGEND_BASELINE = HEADER_HEIGHT + 26,
    GRAPH_TOP = HEADER_HEIGHT + 42,
    ROW_HEIGHT = 21,
    LEAST_ROWS = 4,
    CAPTION_INSET = 5,
    CAPTION_BASELINE = 14,
    NOTE_HEIGHT = 18,
    COMMAND_COLUMNS = 110,
};
static const double CAPTION_COLUMN = 6.65;
static const double THINNEST_BOX = 0.2;

/* A page that inlines the graph may name no encoding, as Ray's does. HTML looks for this among its
 * first bytes, and would end the <svg> at a <meta> that was not in a <desc>. */
static const char ENCODING_FOR_HTML[] =
    "<desc><meta xmlns=\"http://www.w3.org/1999/xhtml\" charset=\"utf-8\"/></desc>\n";

static const char WAITING_PATTERN[] =
    "<pattern id=\"pitviper-waiting\" width=\"5\" height=\"5\" patternUnits=\"userSpaceOnUse\" "
    "patternTransform=\"rotate(45)\"><path d=\"M0 0h5v5H0z\" fill=\"#8fd6d2\"/>"
    "<path d=\"M0 0h2v5H0z\" fill=\"#c4eeea\"/></pattern>\n";

struct layout {
    const struct pv_flame *flame;
    uint64_t whole;
    uint64_t least; /* the total of a node that gets a box */
    uint32_t rows;
    uint32_t top; /* of the first of them */
};

static int largest_first(const void *left, const void *right)
{
    return PV_COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

static uint64_t least_total_shown(const struct pv_tree *tree)
{
    if (tree->nodes.count <= PV_FLAME_BOXES)
        return 1;
    PV_AUTO_FREE uint64_t *totals = pv_alloc(tree->nodes.count, sizeof(*totals));
    for (size_t i = 0; i < tree->nodes.count; i++)
        totals[i] = tree->nodes.items[i].total;
    qsort(totals, tree->nodes.count, sizeof(*totals), largest_first);
    return PV_MIN(totals[PV_FLAME_BOXES] + 1, totals[0]);
}

static struct layout measure(const struct pv_flame *flame)
{
    struct layout layout = {
        .flame = flame,
        .whole = flame->tree->nodes.items[0].total,
        .least = least_total_shown(flame->tree),
        .rows = LEAST_ROWS,
    };
    PV_EACH (node, &flame->tree->nodes)
        if (node->total >= layout.least)
            layout.rows = PV_MAX(layout.rows, node->depth + 1);
    return layout;
}

static double pixels_of(const struct layout *layout, uint64_t total)
{
    return (double)total / (double)layout->whole * (WIDTH - 2 * MARGIN);
}

void pv_flame_put_run(FILE *out, const struct pv_profile *profile, const struct pv_run *run)
{
    if (pv_heap_is_shown(profile)) {
        fputs(PV_HEAP_CAPTION, out);
        return;
    }
    PV_AUTO(pv_text) facts = {0};
    PV_AUTO(pv_text) losses = {0};
    pv_run_describe(run, " · ", &facts);
    pv_run_describe_losses(run, &losses);
    fputs(pv_text_string(&facts), out);
    if (pv_text_length(&losses))
        fprintf(out, " · <tspan>%s</tspan>", pv_text_string(&losses));
    else if (run->engine)
        fputs(" · nothing lost", out);
}

void pv_flame_put_value(FILE *out, const struct pv_profile *profile, bool has_sum)
{
    if (profile->shown_value == PV_VALUE_SAMPLES)
        return;
    PV_AUTO(pv_text) text = {0};
    if (has_sum)
        pv_values_describe(profile, profile->shown_value, &text);
    else
        pv_text_add(&text, pv_values_type(profile, profile->shown_value).name);
    pv_escaped_write(out, pv_text_string(&text), PV_ESCAPE_XML);
    fputs(" · ", out);
}

static void add_amounts(const struct pv_profile *profile, const uint64_t *amounts, size_t count,
                        struct pv_text *text)
{
    for (size_t i = 0; i < count; i++) {
        pv_text_add(text, i ? " → " : "");
        pv_values_format(pv_values_type(profile, profile->shown_value).unit, (double)amounts[i],
                         text);
    }
    if (profile->shown_value == PV_VALUE_SAMPLES)
        pv_text_add(text, " samples");
}

/* The script reads counts of samples from the title, but other amounts are rounded there. */
void pv_flame_add_amounts(const struct pv_profile *profile, const uint64_t *amounts, size_t count,
                          struct pv_flame_box *box)
{
    add_amounts(profile, amounts, count, &box->counts);
    if (profile->shown_value == PV_VALUE_SAMPLES)
        return;
    for (size_t i = 0; i < count; i++)
        pv_text_printf(&box->attributes, "%s%" PRIu64, i ? " " : " data-total=\"", amounts[i]);
    pv_text_add(&box->attributes, "\"");
}

/* For the script: "samples", "bytes", "number", or the nanoseconds in a unit of time. */
static void put_unit(FILE *out, const struct pv_profile *profile)
{
    const char *unit = pv_values_type(profile, profile->shown_value).unit;
    if (pv_values_nanoseconds_in(unit))
        fprintf(out, "%" PRIu64, pv_values_nanoseconds_in(unit));
    else if (profile->shown_value == PV_VALUE_SAMPLES)
        fputs("samples", out);
    else
        fputs(strcmp(unit, "bytes") == 0 ? "bytes" : "number", out);
}

void pv_flame_put_swatch(FILE *out, const char *colour, const char *meaning)
{
    fprintf(out, "<tspan class=\"swatch\" dx=\"%d\" fill=\"%s\">■</tspan> %s ", MARGIN, colour,
            meaning);
}

static uint32_t graph_top(const struct pv_flame *flame)
{
    uint32_t top = GRAPH_TOP;
    for (const char *end = flame->headline ?: ""; (end = strchr(end, '\n')); end++)
        top += NOTE_HEIGHT;
    return top;
}

static void put_headline(const struct pv_flame *flame)
{
    int y = GRAPH_TOP + NOTE_HEIGHT / 2;
    for (const char *line = flame->headline ?: "", *end; (end = strchr(line, '\n'));
         line = end + 1, y += NOTE_HEIGHT) {
        PV_AUTO(pv_text) text = {0};
        pv_text_add_bytes(&text, line, (size_t)(end - line));
        fprintf(flame->out, "<text class=\"headline\" x=\"%d\" y=\"%d\">", MARGIN, y);
        pv_svg_text_put_cut(flame->out, pv_text_string(&text), PV_FLAME_HEADLINE_COLUMNS);
        fputs("</text>\n", flame->out);
    }
}

static void put_header(const struct pv_flame *flame)
{
    FILE *out = flame->out;
    PV_AUTO(pv_text) title = {0};
    pv_text_add_escaped(&title, flame->title, PV_ESCAPE_TERMINAL);
    fprintf(out, "<rect id=\"header\" width=\"100%%\" height=\"%d\"/>\n", HEADER_HEIGHT);
    fprintf(out, "<text id=\"brand\" x=\"100%%\" dx=\"-%d\" y=\"30\">pitviper</text>\n", MARGIN);
    fprintf(out, "<text id=\"command\" x=\"%d\" y=\"30\">", MARGIN);
    pv_svg_text_put_cut(out, pv_text_string(&title), COMMAND_COLUMNS);
    fprintf(out, "</text>\n<text id=\"facts\" x=\"%d\" y=\"52\">", MARGIN);
    flame->put_facts(flame);
    fprintf(out, "</text>\n<text id=\"legend\" x=\"%d\" y=\"%d\">", MARGIN, LEGEND_BASELINE);
    flame->put_legend(flame);
    fputs("</text>\n", out);
}

static void box_release(struct pv_flame_box *box)
{
    pv_text_release(&box->counts);
    pv_text_release(&box->attributes);
    pv_text_release(&box->mark);
}

/* Ends the group's tag first. The place is an attribute too, as a title does not show where it
 * starts if the name or the file has brackets of its own. */
static void put_title(FILE *out, const struct pv_caption *caption, const char *counts)
{
    PV_AUTO_FREE char *name = pv_strndup(caption->text, caption->name_size);
    const char *rest = pv_after_prefix(caption->text + caption->name_size, " (");
    PV_AUTO_FREE char *place = rest ? pv_strndup(rest, strlen(rest) - strlen(")")) : NULL;
    if (place) {
        fputs(" data-place=\"", out);
        pv_svg_text_put_cut(out, place, MOST_TITLE_COLUMNS);
        fputs("\"", out);
    }
    fputs("><title>", out);
    pv_svg_text_put_cut(out, name, MOST_TITLE_COLUMNS);
    if (place) {
        fputs(" (", out);
        pv_svg_text_put_cut(out, place, MOST_TITLE_COLUMNS);
        fputs(")", out);
    }
    fprintf(out, " (%s)</title>", counts);
}

static void put_caption(FILE *out, const struct pv_text *mark, const struct pv_caption *caption,
                        double width)
{
    PV_AUTO_FREE char *name = pv_strndup(caption->text, caption->name_size);
    pv_svg_text_put_caption(out, name, pv_text_string(mark), caption->text + caption->name_size,
                            (size_t)(PV_MAX(0, width - 2 * CAPTION_INSET) / CAPTION_COLUMN));
}

/* `start` is the sum of the totals to the box's left. */
static void put_box(const struct layout *layout, size_t index, uint64_t start)
{
    const struct pv_flame *flame = layout->flame;
    FILE *out = flame->out;
    const struct pv_node *node = &flame->tree->nodes.items[index];
    const struct pv_caption *caption = pv_captions_get(flame->captions, node->caption);
    double x = MARGIN + pixels_of(layout, start);
    double width = pixels_of(layout, node->total);
    uint32_t y = layout->top + node->depth * ROW_HEIGHT;
    struct pv_flame_box box = {0};
    flame->paint(flame, index, &box);

    fprintf(out, "<g data-start=\"%" PRIu64 "\"%s%s", start, pv_text_string(&box.attributes),
            width < THINNEST_BOX ? " display=\"none\"" : "");
    put_title(out, caption, pv_text_string(&box.counts));
    fprintf(out, "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" rx=\"3\" fill=\"%s\"/>", x,
            y, width - PV_MIN(1, width / 4), ROW_HEIGHT - 1, box.colour);
    fprintf(out, "<text x=\"%.1f\" y=\"%u\">", x + CAPTION_INSET, y + CAPTION_BASELINE);
    put_caption(out, &box.mark, caption, width);
    fputs("</text></g>\n", out);
    box_release(&box);
}

static void put_boxes(const struct layout *layout)
{
    const struct pv_flame *flame = layout->flame;
    fprintf(flame->out,
            "<g id=\"frames\" data-margin=\"%d\" data-inset=\"%d\" data-column=\"%g\" "
            "data-thinnest=\"%g\" data-least=\"%" PRIu64 "\" data-unit=\"",
            MARGIN, CAPTION_INSET, CAPTION_COLUMN, THINNEST_BOX, layout->least);
    put_unit(flame->out, flame->captions->profile);
    fputs("\">\n", flame->out);
    PV_AUTO_FREE uint64_t *next_start = pv_alloc(layout->rows + 1, sizeof(*next_start));
    for (size_t i = 0; i < flame->tree->nodes.count;) {
        const struct pv_node *node = &flame->tree->nodes.items[i];
        uint64_t start = next_start[node->depth];
        next_start[node->depth] += node->total;
        if (node->total < layout->least) {
            i = node->end;
            continue;
        }
        put_box(layout, i, start);
        next_start[node->depth + 1] = start;
        i++;
    }
    fputs("</g>\n", flame->out);
}

static void put_notes(const struct layout *layout, uint32_t height)
{
    const struct pv_flame *flame = layout->flame;
    if (layout->whole == 0)
        fprintf(flame->out, "<text id=\"empty\" x=\"50%%\" y=\"%d\">%s</text>\n",
                GRAPH_TOP + ROW_HEIGHT, flame->if_empty);
    if (layout->least == 1)
        return;
    fprintf(flame->out, "<text id=\"note\" x=\"%d\" y=\"%u\">", MARGIN, height - MARGIN);
    const struct pv_profile *profile = flame->captions->profile;
    PV_AUTO(pv_text) least = {0};
    add_amounts(profile, &layout->least, 1, &least);
    if (flame->has_widths_in_amounts)
        fprintf(flame->out, "Frames of %s than %s",
                profile->shown_value == PV_VALUE_SAMPLES ? "fewer" : "less",
                pv_text_string(&least));
    else
        fputs("The narrowest frames", flame->out);
    fputs(" are left out. Their callers still count them.</text>\n", flame->out);
}

void pv_flame_write(const struct pv_flame *flame)
{
    FILE *out = flame->out;
    struct layout layout = measure(flame);
    layout.top = graph_top(flame);
    uint32_t height = layout.top + layout.rows * ROW_HEIGHT + MARGIN;
    if (layout.least > 1)
        height += NOTE_HEIGHT;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
            "viewBox=\"0 0 %d %u\" class=\"pitviper\">\n%s<style><![CDATA[\n%s]]></style>\n%s"
            "<rect id=\"paper\" width=\"100%%\" height=\"100%%\"/>\n",
            WIDTH, height, WIDTH, height, ENCODING_FOR_HTML, pv_flamegraph_style, WAITING_PATTERN);
    put_header(flame);
    put_headline(flame);
    put_boxes(&layout);
    put_notes(&layout, height);
    if (layout.whole)
        fprintf(out, "<script><![CDATA[\n%s]]></script>\n", pv_flamegraph_script);
    fputs("</svg>\n", out);
}
