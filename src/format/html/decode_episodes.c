/* Reads the requests, slow calls and stalls of an HTML report. */
#include "format/html/labels.h"

static uint32_t next_number(struct pv_html_decoder *decoder, struct pv_cursor *column,
                            uint32_t most)
{
    return (uint32_t)pv_html_number(decoder, pv_json_lookup_next(column), most);
}

static void read_places(struct pv_html_decoder *decoder, struct pv_cursor table,
                        struct pv_episode_place *places)
{
    struct pv_cursor stacks = pv_html_column(table, "stack"), uses = pv_html_column(table, "use"),
                     ticks = pv_html_column(table, "ticks");
    for (size_t i = 0; i < PV_EPISODE_PLACES; i++) {
        places[i].stack = pv_html_id(decoder, pv_json_lookup_next(&stacks), &decoder->stacks);
        places[i].use = next_number(decoder, &uses, PV_TIME_USE_COUNT - 1);
        places[i].ticks = next_number(decoder, &ticks, UINT32_MAX);
    }
}

static struct pv_episode read_episode(struct pv_html_decoder *decoder, struct pv_cursor object)
{
    struct pv_episode episode = {
        .from = (int64_t)pv_html_number_at(decoder, object, "from", PV_LONGEST_RUN),
        .to = (int64_t)pv_html_number_at(decoder, object, "to", PV_LONGEST_RUN),
        .kind = (uint16_t)pv_html_number_at(decoder, object, "kind", PV_EPISODE_KIND_COUNT - 1),
        .bound = (uint16_t)pv_html_number_at(decoder, object, "bound", PV_BOUND_COUNT - 1),
        .thread = pv_html_id(decoder, pv_json_lookup_member(object, "thread"), &decoder->threads),
        .callees = (uint32_t)pv_html_number_at(decoder, object, "callees", UINT32_MAX),
        .usual = (uint32_t)pv_html_number_at(decoder, object, "usual", UINT32_MAX),
    };
    decoder->is_bad |= episode.to < episode.from;
    struct pv_cursor ticks = pv_html_column(object, "ticks");
    for (int use = 0; use < PV_TIME_USE_COUNT; use++)
        episode.ticks[use] = next_number(decoder, &ticks, UINT32_MAX);
    read_places(decoder, pv_json_lookup_member(object, "places"), episode.places);
    return episode;
}

static struct pv_error *read_labels(struct pv_html_decoder *decoder)
{
    struct pv_cursor column = pv_html_column(decoder->members[PV_HTML_LABELS], "episodes");
    if (!column.left)
        return NULL;
    struct pv_html_ids sets = {0};
    struct pv_error *error = pv_html_decode_labels(decoder, &sets, &(struct pv_cursor){0});
    PV_EACH (episode, &decoder->profile->episodes.list)
        episode->labels = pv_html_id(decoder, pv_json_lookup_next(&column), &sets);
    PV_ARRAY_RELEASE(&sets.ids);
    return error;
}

struct pv_error *pv_html_decode_episodes(struct pv_html_decoder *decoder)
{
    struct pv_cursor table = decoder->members[PV_HTML_EPISODES];
    struct pv_episodes *episodes = &decoder->profile->episodes;
    episodes->were_sought = pv_json_lookup_is_true(pv_json_lookup_member(table, "wereSought"));
    if (!episodes->were_sought)
        return NULL;
    episodes->has_waits = pv_json_lookup_is_true(pv_json_lookup_member(table, "hasWaits"));
    episodes->has_loop = pv_json_lookup_is_true(pv_json_lookup_member(table, "hasLoop"));
    episodes->has_turns = pv_json_lookup_is_true(pv_json_lookup_member(table, "hasTurns"));
    episodes->stall_threshold =
        (int64_t)pv_html_number_at(decoder, table, "stallThreshold", PV_LONGEST_RUN);
    struct pv_cursor items = pv_html_column(table, "leftOut");
    for (int kind = 0; kind < PV_EPISODE_KIND_COUNT; kind++)
        episodes->left_out[kind] = pv_html_number(decoder, pv_json_lookup_next(&items), UINT64_MAX);
    items = pv_html_column(table, "list");
    for (struct pv_cursor item; !decoder->is_bad && (item = pv_json_lookup_next(&items)).left;) {
        PV_PUSH(&episodes->list, read_episode(decoder, item));
        PV_TRY(pv_reader_check_limits(decoder->profile));
    }
    return episodes->list.count && !decoder->is_bad ? read_labels(decoder) : NULL;
}
