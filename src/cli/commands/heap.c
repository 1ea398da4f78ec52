#include "format/heap/heap.h"

#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/commands/target.h"
#include "recorder/heap.h"
#include "recorder/launch/sudo_user.h"
#include "ui/heap.h"

enum {
    DEFAULT_ROWS = 12
};

struct heap {
    struct pv_settings *settings;
    struct pv_output *output;
    pv_heap_snapshots snapshots;
    struct pv_profile profile;
};

static void heap_release(struct heap *heap)
{
    pv_output_free_at(&heap->output);
    PV_EACH (snapshot, &heap->snapshots)
        pv_heap_snapshot_release(snapshot);
    PV_ARRAY_RELEASE(&heap->snapshots);
    pv_profile_release(&heap->profile);
}

static bool is_piped(const struct pv_record_options *options)
{
    return options->output && strcmp(options->output, "-") == 0;
}

static struct pv_error *open_output(struct heap *heap)
{
    struct pv_record_options *options = &heap->settings->record;
    if (!options->output && !options->format)
        return NULL;
    options->output = options->output ?: "-";
    options->format = options->format ?: pv_format_for_path(options->output);
    if (!options->format)
        return pv_error_new(PV_USAGE, "'%s' has no known extension, so give --format FORMAT",
                            options->output);
    if (is_piped(options) && heap->settings->json)
        return pv_error_new(PV_USAGE, "--json and a profile cannot both go to standard output");
    struct pv_owner owner;
    return pv_output_open(options->output, pv_sudo_user_find(&owner) ? &owner : NULL,
                          &heap->output);
}

static struct pv_error *take(struct heap *heap, int *status)
{
    struct pv_settings *settings = heap->settings;
    struct pv_dump_settings *dump = &settings->dump;
    if (dump->core)
        return pv_heaps_take_core(dump->core, dump->root ?: "/", settings->heap, &heap->snapshots);
    if (settings->container.name)
        PV_TRY(pv_container_search(settings->container.host_root, settings->container.name,
                                   &dump->pids));
    size_t failures = 0;
    PV_TRY(pv_heaps_take(&dump->pids, settings->record.sampler.subprocesses, settings->heap,
                         &heap->snapshots, &failures));
    *status = failures ? EXIT_FAILURE : EXIT_SUCCESS;
    return NULL;
}

static void note_gaps(const struct pv_heap_snapshot *snapshot)
{
    PV_AUTO(pv_text) losses = {0};
    pv_heap_describe_losses(snapshot, &losses);
    if (pv_text_length(&losses))
        pv_log_note("in process %d, %s", snapshot->pid, pv_text_string(&losses));
    if (snapshot->limit)
        pv_log_note("process %d has its types counted, but no holders: %s", snapshot->pid,
                    snapshot->limit);
}

static void print(const struct heap *heap, bool are_several)
{
    const struct pv_settings *settings = heap->settings;
    if (settings->json) {
        pv_heap_write_json(stdout, &heap->snapshots, are_several);
        return;
    }
    PV_EACH (snapshot, &heap->snapshots) {
        if (snapshot > heap->snapshots.items)
            putchar('\n');
        pv_heap_print(stdout, snapshot, settings->report.limit ?: DEFAULT_ROWS);
    }
}

static void put_profile(FILE *out, const void *context)
{
    const struct heap *heap = context;
    const struct pv_record_options *options = &heap->settings->record;
    options->format->write(out, &heap->profile, &options->view);
}

static struct pv_error *write_profile(struct heap *heap)
{
    const struct pv_record_options *options = &heap->settings->record;
    pv_heap_fill_profile(&heap->profile, &heap->snapshots);
    PV_AUTO_PTR(pv_error) error = pv_output_write(heap->output, put_profile, heap);
    if (!error && !is_piped(options))
        pv_log_note("wrote the heap as %s to %s", options->format->name, options->output);
    /* A reader that has seen enough, as `head` has, is no failure. */
    return error && error->status == PV_GONE ? NULL : PV_TAKE(error);
}

static struct pv_error *run(struct pv_settings *settings, char **words, int *status)
{
    struct pv_record_options *options = &settings->record;
    PV_TRY(pv_target_check_existing(settings, words));
    if (settings->heap.types_only && settings->heap.shows_keys)
        return pv_error_new(PV_USAGE, "--types contradicts --keys");
    bool are_several = options->sampler.subprocesses || settings->dump.pids.count > 1;
    options->view.processes = are_several;

    PV_AUTO(heap) heap = {.settings = settings};
    pv_profile_init(&heap.profile, PV_DETAIL_STACKS);
    PV_TRY(open_output(&heap));
    PV_TRY(take(&heap, status));
    if (!is_piped(options))
        print(&heap, are_several);
    PV_TRY(pv_output_flush_stdout());
    PV_EACH (snapshot, &heap.snapshots)
        note_gaps(snapshot);
    return heap.output ? write_profile(&heap) : NULL;
}

const struct pv_command pv_heap_command = {
    .name = "heap",
    .id = PV_FOR_HEAP,
    .summary = "Print where a process's memory is, and what holds it",
    .usage = "  pitviper heap [OPTIONS] --pid PID...\n"
             "  pitviper heap [OPTIONS] --container NAME\n"
             "  pitviper heap [OPTIONS] --core FILE\n",
    .examples = "  pitviper heap -p 1234\n"
                "  pitviper heap -p 1234 --subprocesses --json\n"
                "  pitviper heap -p 1234 -o heap.html\n"
                "  pitviper heap --core core.1234 --keys\n",
    .run = run,
};
