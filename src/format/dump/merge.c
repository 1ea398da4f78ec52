#include "format/dump/merge.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/log.h"
#include "format/dump/reader.h"
#include "format/dump/search.h"
#include "format/dump/streams.h"
#include "format/foreign.h"
#include "format/reader.h"

#define HOW_TO_DUMP "give what 'pitviper dump --json' or 'py-spy dump --json' printed"
#define HOW_TO_KEEP_APART                                                                          \
    "take it again; dumps that are written at once need a file each, or labels, as from 'mpirun "  \
    "--tag-output' or 'srun --label'"

enum {
    NAMED_DAMAGE_LIMIT = 20 /* in one file */
};

struct merge {
    struct pv_dump_reader reader;
    struct pv_dump_search search;
    size_t failures;
};

/* One that is being read. */
struct file {
    const char *path, *name; /* the second is for messages */
    size_t dumps, damaged;
};

static void merge_release(struct merge *merge)
{
    pv_dump_reader_release(&merge->reader);
    pv_dump_search_release(&merge->search);
}

static void report(struct merge *merge, struct pv_error *error)
{
    if (!error->remedy)
        error = pv_error_remedy(error, "check the file, or take that dump again");
    pv_log_error(error);
    pv_error_free(error);
    merge->failures++;
}

static struct pv_error *damage(const struct merge *merge, const struct file *file,
                               const struct pv_dump_stream *stream, size_t index)
{
    PV_AUTO(pv_text) subject = {0};
    if (merge->search.list.count > 1)
        pv_text_printf(&subject, "dump %zu", index + 1);
    else
        pv_text_add(&subject, "the dump");
    if (*stream->name)
        pv_text_printf(&subject, " of %s", stream->name);
    bool is_mixed = merge->search.list.items[index].condition == PV_DUMP_MIXED;
    return pv_error_remedy(
        pv_error_new(PV_MALFORMED, "left out %s in %s: it %s", pv_text_string(&subject), file->name,
                     is_mixed ? "may be mixed with another" : "is damaged or cut short"),
        HOW_TO_KEEP_APART);
}

static struct pv_error *read_stream(struct merge *merge, struct file *file,
                                    const struct pv_dump_stream *stream)
{
    struct pv_dump_search *search = &merge->search;
    pv_dump_search_run(
        search, pv_cursor_over(pv_text_string(&stream->text), pv_text_length(&stream->text)));
    for (size_t i = 0; i < search->list.count; i++, file->dumps++) {
        const struct pv_found_dump *found = &search->list.items[i];
        const char *whole = *stream->name ? stream->name : file->path;
        PV_AUTO_FREE char *source =
            search->list.count > 1 ? pv_sprintf("dump %zu of %s", i + 1, whole) : pv_strdup(whole);
        struct pv_cursor json = {(const uint8_t *)pv_text_string(&search->json) + found->start,
                                 found->size};
        if (found->condition == PV_DUMP_WHOLE && pv_dump_reader_add(&merge->reader, json, source))
            PV_TRY(pv_reader_check_limits(merge->reader.stacks.profile));
        else if (file->damaged++ < NAMED_DAMAGE_LIMIT)
            report(merge, damage(merge, file, stream, i));
    }
    return NULL;
}

/* For a file in which no dump is found, by its first bytes. NULL for a dump of no threads. */
static struct pv_error *why_none(struct pv_cursor start)
{
    struct pv_cursor text = start;
    pv_reader_skip_space(&text);
    if (!text.left)
        return pv_error_remedy(pv_error_new(PV_MALFORMED, "it is empty"),
                               "see what the dump that wrote it said on standard error");
    if (pv_cursor_literal(&text, "[]"))
        return NULL;
    if (pv_cursor_past(&text, "\nPython v"))
        return pv_error_remedy(pv_error_new(PV_UNSUPPORTED, "it is the text of a dump"),
                               "take the dump with --json");
    return pv_foreign_packing(start)
               ?: pv_error_remedy(pv_error_new(PV_UNSUPPORTED, "it holds no dump"), HOW_TO_DUMP);
}

static void note_strays(const struct pv_dump_search *search, const struct file *file)
{
    if (search->stray_lines)
        pv_log_note("skipped %" PRIu64 " other line%s in %s, such as: %s", search->stray_lines,
                    search->stray_lines == 1 ? "" : "s", file->name,
                    pv_text_string(&search->first_stray));
}

/* What it returns ends the whole merge. */
static struct pv_error *read_file(struct merge *merge, const char *path)
{
    PV_AUTO_PTR(pv_input) input = NULL;
    struct pv_error *error = pv_input_open(path, &input);
    if (error) {
        report(merge, error);
        return NULL;
    }
    struct file file = {strcmp(path, "-") == 0 ? pv_input_name(input) : path,
                        .name = pv_input_name(input)};
    PV_AUTO_PTR(pv_error) lack = why_none(pv_input_peek(input, PV_READER_PEEK_SIZE));
    PV_AUTO(pv_streams) streams = {0};
    PV_AUTO_PTR(pv_error) failure = pv_streams_read(&streams, input);
    merge->search.stray_lines = 0;
    pv_text_cut(&merge->search.first_stray, 0);
    PV_EACH (stream, &streams.list)
        if ((error = read_stream(merge, &file, stream)))
            return pv_error_context(error, "cannot merge %s", file.name);
    if (file.damaged > NAMED_DAMAGE_LIMIT)
        pv_log_note("left out %zu more dumps in %s", file.damaged - NAMED_DAMAGE_LIMIT, file.name);
    if (file.dumps)
        note_strays(&merge->search, &file);
    else if (!failure)
        failure = PV_TAKE(lack);
    if (failure)
        report(merge, pv_error_context(PV_TAKE(failure), "cannot read %s", file.name));
    return NULL;
}

struct pv_error *pv_dump_merge(char *const *paths, struct pv_profile *profile, struct pv_view *view,
                               size_t *failures)
{
    PV_AUTO(merge) merge = {.reader.stacks.profile = profile};
    for (; *paths; paths++)
        PV_TRY(read_file(&merge, *paths));
    *failures = merge.failures;
    if (merge.failures && !merge.reader.dumps)
        return pv_error_new(PV_MALFORMED, "there is no dump to show");
    if (merge.reader.repeats)
        pv_log_note("left out %" PRIu64 " later dump%s of processes that were dumped already",
                    merge.reader.repeats, merge.reader.repeats == 1 ? "" : "s");
    pv_dump_reader_finish(&merge.reader);
    view->is_merged = true;
    view->tasks = merge.reader.has_tasks;
    view->processes = merge.reader.has_ancestry;
    return NULL;
}
