#include "recorder/journal.h"

#include <errno.h>

#include "base/alloc.h"
#include "profile/model/run.h"

/* A view of the profile that owns nothing. */
static struct pv_profile part_since_start(const struct pv_journal *journal)
{
    struct pv_profile part = *journal->profile;
    part.run = pv_run_since(&part.run, &journal->at_start);
    return part;
}

static int append(struct pv_journal *journal)
{
    journal->file = journal->file ?: tmpfile();
    if (!journal->file)
        return errno;
    struct pv_profile part = part_since_start(journal);
    PV_EACH (sample, &part.timeline)
        sample->time = PV_MAX(sample->time - journal->at_start.duration, 0);
    pv_recording_append(&journal->writer, journal->file, &part);
    return fflush(journal->file) == 0 && !ferror(journal->file) ? 0 : errno ?: EIO;
}

void pv_journal_drain(struct pv_journal *journal)
{
    journal->failure = journal->failure ?: append(journal);
    journal->profile->timeline.count = 0;
    if (journal->failure && journal->file)
        fclose(PV_TAKE(journal->file));
}

void pv_journal_restart(struct pv_journal *journal)
{
    pv_journal_release(journal);
    *journal = (struct pv_journal){.profile = journal->profile, .at_start = journal->profile->run};
    journal->profile->timeline.count = 0;
}

/* The journal is read by offset, so it goes on where it was. */
static void write_copy(FILE *out, const void *context)
{
    struct pv_journal *journal = *(struct pv_journal *const *)context;
    char block[64 * 1024];
    ssize_t size;
    for (off_t done = 0; (size = pread(fileno(journal->file), block, sizeof(block), done)) > 0;
         done += size)
        fwrite(block, 1, (size_t)size, out);
    /* After a failure to read, the copy opens as one that was cut short. */
    if (size == 0)
        pv_recording_finish_copy(&journal->writer, out);
}

struct pv_error *pv_journal_save(struct pv_journal *journal, const struct pv_owner *owner,
                                 char **path)
{
    pv_journal_drain(journal);
    if (journal->failure)
        return pv_error_errno(journal->failure, "the samples could not be kept in /tmp");
    const struct pv_profile *profile = journal->profile;
    PV_AUTO_FREE char *stem =
        pv_sprintf("top-%d", profile->processes.count ? profile->processes.items[0].pid : 0);
    PV_AUTO_FREE char *name = pv_output_timed_name(stem, ".pitviper");
    PV_AUTO_PTR(pv_output) output = NULL;
    PV_TRY(pv_output_open_new(name, owner, &output));
    PV_TRY(pv_output_write(output, write_copy, &journal));
    *path = pv_strdup(pv_output_path(output));
    return NULL;
}

void pv_journal_release(struct pv_journal *journal)
{
    if (journal->file)
        fclose(PV_TAKE(journal->file));
    pv_recording_writer_release(&journal->writer);
}
