#include "agent/archive.h"

#include <sys/stat.h>

#include "agent/directory.h"
#include "agent/retention.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "format/collapsed/gprofiler.h"
#include "format/io/producer.h"

struct file_kind {
    const char *extension;
    char *link;
    void (*write)(FILE *out, const struct pv_profile *profile, const struct pv_view *view);
};

struct pv_archive {
    struct pv_archive_options options;
    int directory;
    PV_ARRAY(struct file_kind) kinds; /* .col comes first */
    struct pv_retention retention;
};

struct job {
    const struct file_kind *kind;
    const struct pv_profile *profile;
};

void pv_archive_free(struct pv_archive *archive)
{
    PV_EACH (kind, &archive->kinds)
        free(kind->link);
    PV_ARRAY_RELEASE(&archive->kinds);
    pv_retention_release(&archive->retention);
    pv_close_at(&archive->directory);
    free(archive);
}

static void list_kinds(struct pv_archive *archive)
{
    PV_PUSH(&archive->kinds, (struct file_kind){PV_RETENTION_EXTENSION,
                                                pv_strdup("last_profile.col"), pv_gprofiler_write});
    const struct pv_format *report = pv_format_named("html");
    for (size_t i = 0; i < pv_format_count; i++) {
        const struct pv_format *format = &pv_formats[i];
        bool is_report = format == report;
        if (!(archive->options.formats >> i & 1) && (!is_report || archive->options.skips_report))
            continue;
        const char *extension = format->extensions[0];
        char *link = pv_sprintf("last_%s%s", is_report ? "flamegraph" : "profile", extension);
        PV_PUSH(&archive->kinds, (struct file_kind){extension, link, format->write});
    }
}

static struct pv_error *open_directory(struct pv_archive *archive)
{
    pv_close_at(&archive->directory);
    PV_TRY(pv_directory_claim(archive->options.directory, ACCESSPERMS, &archive->directory));
    pv_retention_read(&archive->retention, archive->directory);
    return NULL;
}

struct pv_error *pv_archive_open(const struct pv_archive_options *options,
                                 struct pv_archive **opened)
{
    PV_AUTO_PTR(pv_archive) archive = PV_NEW(struct pv_archive);
    archive->options = *options;
    archive->directory = -1;
    list_kinds(archive);
    PV_TRY(open_directory(archive));
    *opened = PV_TAKE(archive);
    return NULL;
}

static void write_job(FILE *out, const void *context)
{
    const struct job *job = context;
    job->kind->write(out, job->profile, &(struct pv_view){.processes = true});
}

static struct pv_error *write_kind(const struct pv_archive *archive, const struct job *job,
                                   int64_t time)
{
    const char *directory = archive->options.directory;
    PV_AUTO_FREE char *name = pv_retention_name(time, job->kind->extension);
    int failure =
        pv_directory_write(archive->directory, name, &(struct pv_producer){write_job, job},
                           archive->options.is_private ? S_IRUSR | S_IWUSR : 0)
            ?: pv_directory_link(archive->directory, job->kind->link, name);
    if (failure)
        return pv_error_remedy(pv_error_errno(failure, "cannot write '%s/%s'", directory, name),
                               "sampling goes on, and each interval is tried anew");
    pv_log_detail("wrote %s/%s", directory, name);
    return NULL;
}

static bool is_removed(int directory)
{
    struct stat facts;
    return fstat(directory, &facts) != 0 || facts.st_nlink == 0;
}

struct pv_error *pv_archive_take(void *context, const struct pv_profile *profile)
{
    struct pv_archive *archive = context;
    if (is_removed(archive->directory))
        PV_TRY(open_directory(archive));
    int64_t end = (profile->run.started + profile->run.duration) / PV_SECOND;
    int64_t time = pv_retention_free_time(&archive->retention, end);
    /* Old files may be what fills the disk. */
    pv_retention_trim(&archive->retention, &archive->options.keep, end);

    /* The others are known to be ours by the .col file, so they are not written without it. */
    struct pv_error *error = NULL;
    PV_EACH (kind, &archive->kinds) {
        PV_AUTO_PTR(pv_error) failure = write_kind(archive, &(struct job){kind, profile}, time);
        error = error ?: PV_TAKE(failure);
        if (kind == archive->kinds.items && !pv_retention_holds(&archive->retention, time))
            return error;
    }
    if (archive->options.rotates && !error)
        pv_retention_drop_newest(&archive->retention);
    pv_retention_add(&archive->retention, time);
    pv_retention_trim(&archive->retention, &archive->options.keep, end);
    return error;
}
