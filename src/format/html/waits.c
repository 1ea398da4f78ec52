#include "format/html/waits.h"

#include "profile/view/wait_notes.h"

static void put_links(struct pv_json_writer *json, const struct pv_html_tables *tables,
                      const struct pv_profile *profile)
{
    PV_AUTO_ARRAY PV_ARRAY(struct pv_link) links = {0};
    for (size_t i = 1; i < tables->links.ids.count; i++) {
        struct pv_link link = *pv_profile_link(profile, tables->links.ids.items[i]);
        link.thread =
            link.thread == PV_NO_THREAD ? 0 : 1 + pv_numbering_get(&tables->threads, link.thread);
        PV_PUSH(&links, link);
    }
    pv_json_begin_object(json, "links");
    PV_JSON_COLUMN(json, "thread", links.count, links.items[i].thread);
    PV_JSON_COLUMN(json, "stack", links.count, tables->stack_numbers[links.items[i].stack]);
    pv_json_end_object(json);
}

static void put_totals(struct pv_json_writer *json, const struct pv_html_tables *tables,
                       const struct pv_waits *waits)
{
    const struct pv_total *totals = waits->profile->totals.items;
    size_t count = waits->profile->totals.count;
    pv_json_begin_object(json, "totals");
    PV_JSON_COLUMN(json, "link", count, pv_numbering_get(&tables->links, totals[i].link));
    PV_JSON_COLUMN(json, "waits", count, totals[i].waits);
    PV_JSON_COLUMN(json, "ender", count, waits->total_enders.items[i]);
    pv_json_end_object(json);
}

static void put_lines(struct pv_json_writer *json, const struct pv_html_tables *tables,
                      const struct pv_waits *waits)
{
    pv_json_begin_array(json, "lines");
    PV_EACH (line, &waits->lines) {
        pv_json_begin_object(json, NULL);
        pv_json_put_uint(json, "site", tables->frame_sites[line->frame] - 1);
        pv_json_put_uint(json, "category", line->category);
        pv_json_put_string(json, "cause", pv_wait_notes_cause(line));
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

static void put_enders(struct pv_json_writer *json, const struct pv_html_tables *tables,
                       const struct pv_waits *waits, const struct pv_view *view)
{
    pv_json_begin_array(json, "enders");
    PV_EACH (ender, &waits->enders) {
        PV_AUTO(pv_text) words = {0};
        pv_wait_notes_ender(waits, view, ender, &words);
        pv_json_begin_object(json, NULL);
        pv_json_put_uint(json, "line", ender->line);
        pv_html_put_text(json, "words", pv_text_string(&words));
        pv_json_put_bool(json, "isKnown", ender->kind != PV_ENDER_UNKNOWN);
        if (ender->kind == PV_ENDER_WAKER || ender->kind == PV_ENDER_OWNER)
            pv_json_put_uint(json, "site", tables->frame_sites[ender->frame] - 1);
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

void pv_html_put_waits(struct pv_json_writer *json, const struct pv_html_tables *tables,
                       const struct pv_hot_lines *hot, const struct pv_view *view)
{
    enum pv_mode mode = hot->blame.profile->run.mode;
    bool has_links = tables->links.ids.count > 1;
    PV_AUTO(pv_waits) waits = {0};
    if (has_links || mode == PV_MODE_WALL || mode == PV_MODE_UNKNOWN)
        pv_waits_init(&waits, hot);
    if (!has_links && !waits.lines.count)
        return;
    PV_AUTO(pv_text) missing = {0};
    pv_wait_notes_missing(&waits, &missing);
    pv_json_begin_object(json, "waits");
    pv_json_put_string(json, "missing", pv_text_string(&missing));
    put_links(json, tables, waits.profile);
    put_totals(json, tables, &waits);
    put_lines(json, tables, &waits);
    put_enders(json, tables, &waits, view);
    pv_json_end_object(json);
}
