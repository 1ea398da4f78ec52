#include "format/html/episodes.h"

#include "profile/model/labels.h"
#include "profile/view/episode_listing.h"

enum {
    MOST_HEADINGS = 200,
    MOST_UNDER_HEADING = 50,
    MOST_UNDER_ROUTE = 5, /* as many would bury the other routes */
};

static const char *const view_names[PV_EPISODE_KIND_COUNT] = {
    [PV_EPISODE_REQUEST] = "requests",
    [PV_EPISODE_CALL] = "slow",
    [PV_EPISODE_STALL] = "stalls",
};

static const char *const role_names[PV_LISTING_ROLE_COUNT] = {
    [PV_LISTING_NOTE] = "note",       [PV_LISTING_HEADING] = "heading",
    [PV_LISTING_LINE] = "line",       [PV_LISTING_CAPTION] = "caption",
    [PV_LISTING_EPISODE] = "episode", [PV_LISTING_DETAIL] = "detail",
    [PV_LISTING_MORE] = "more",
};

static void put_episode(struct pv_json_writer *json, const struct pv_html_tables *tables,
                        const struct pv_episode *episode)
{
    const struct pv_episode_place *places = episode->places;
    pv_json_begin_object(json, NULL);
    pv_json_put_uint(json, "kind", episode->kind);
    pv_json_put_uint(json, "bound", episode->bound);
    pv_json_put_int(json, "from", episode->from);
    pv_json_put_int(json, "to", episode->to);
    pv_json_put_uint(json, "thread", pv_numbering_get(&tables->threads, episode->thread));
    pv_json_put_uint(json, "callees", episode->callees);
    pv_json_put_uint(json, "usual", episode->usual);
    PV_JSON_COLUMN(json, "ticks", PV_TIME_USE_COUNT, episode->ticks[i]);
    pv_json_begin_object(json, "places");
    PV_JSON_COLUMN(json, "stack", PV_EPISODE_PLACES, tables->stack_numbers[places[i].stack]);
    PV_JSON_COLUMN(json, "use", PV_EPISODE_PLACES, places[i].use);
    PV_JSON_COLUMN(json, "ticks", PV_EPISODE_PLACES, places[i].ticks);
    pv_json_end_object(json);
    pv_json_end_object(json);
}

static void put_view(struct pv_json_writer *json, struct pv_episode_listing *listing,
                     enum pv_episode_kind kind)
{
    listing->most_under_heading =
        kind == PV_EPISODE_REQUEST ? MOST_UNDER_ROUTE : MOST_UNDER_HEADING;
    pv_episode_listing_fill(listing, kind);
    if (!listing->headings)
        return;
    pv_json_begin_array(json, view_names[kind]);
    PV_EACH (row, &listing->rows) {
        pv_json_begin_object(json, NULL);
        pv_json_put_string(json, "role", role_names[row->role]);
        pv_html_put_text(json, "lead", pv_text_string(&row->lead));
        pv_html_put_text(json, "text", pv_text_string(&row->text));
        if (row->episode)
            pv_json_put_int(json, "episode", row->episode - listing->profile->episodes.list.items);
        pv_json_end_object(json);
    }
    pv_json_end_array(json);
}

void pv_html_put_episodes(struct pv_json_writer *json, const struct pv_html_tables *tables,
                          const struct pv_profile *profile, const struct pv_view *view)
{
    const struct pv_episodes *episodes = &profile->episodes;
    pv_json_begin_object(json, "episodes");
    pv_json_put_bool(json, "wereSought", episodes->were_sought);
    pv_json_put_bool(json, "hasWaits", episodes->has_waits);
    pv_json_put_bool(json, "hasLoop", episodes->has_loop);
    pv_json_put_bool(json, "hasTurns", episodes->has_turns);
    pv_json_put_int(json, "stallThreshold", episodes->stall_threshold);
    PV_JSON_COLUMN(json, "leftOut", PV_EPISODE_KIND_COUNT, episodes->left_out[i]);
    pv_json_begin_array(json, "list");
    PV_EACH (episode, &episodes->list)
        put_episode(json, tables, episode);
    pv_json_end_array(json);
    pv_json_begin_object(json, "views");
    PV_AUTO(pv_episode_listing) listing = {profile, view, .most_headings = MOST_HEADINGS};
    if (episodes->list.count || pv_labels_have_key(profile, "request"))
        for (int kind = 0; kind < PV_EPISODE_KIND_COUNT; kind++)
            put_view(json, &listing, (enum pv_episode_kind)kind);
    pv_json_end_object(json);
    pv_json_end_object(json);
}
