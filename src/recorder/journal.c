#include "recorder/journal.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "profile/run.h"

enum {
    MOST_NAMES_TRIED = 100 /* for saves within one second */
};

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

/* NULL, with errno set, on failure. */
static FILE *create_new(pid_t pid, char **path)
{
    PV_AUTO_FREE char *stem = pv_sprintf("top-%d", pid);
    for (int attempt = 1;; attempt++) {
        PV_AUTO_FREE char *ending =
            attempt == 1 ? pv_strdup(".pitviper") : pv_sprintf("-%d.pitviper", attempt);
        free(*path);
        *path = pv_output_timed_name(stem, ending);
        FILE *file = fopen(*path, "wxe");
        if (file || errno != EEXIST || attempt == MOST_NAMES_TRIED)
            return file;
    }
}

/* Closes `out`. The journal is read by offset, so it goes on where it was. */
static int write_copy(struct pv_journal *journal, FILE *out)
{
    char block[64 * 1024];
    ssize_t size;
    for (off_t done = 0; (size = pread(fileno(journal->file), block, sizeof(block), done)) > 0;
         done += size)
        fwrite(block, 1, (size_t)size, out);
    pv_recording_finish_copy(&journal->writer, out);
    bool has_failed = size < 0 || ferror(out);
    return fclose(out) == 0 && !has_failed ? 0 : errno ?: EIO;
}

struct pv_error *pv_journal_save(struct pv_journal *journal, const struct pv_owner *owner,
                                 char **path)
{
    pv_journal_drain(journal);
    if (journal->failure)
        return pv_error_errno(journal->failure, "the samples could not be kept in /tmp");
    const struct pv_profile *profile = journal->profile;
    FILE *out = create_new(profile->processes.count ? profile->processes.items[0].pid : 0, path);
    if (!out)
        return pv_error_errno(errno, "cannot save in this directory");
    /* Some file systems have no owners. */
    if (owner && fchown(fileno(out), owner->uid, owner->gid) != 0)
        errno = 0;
    int failure = write_copy(journal, out);
    if (!failure)
        return NULL;
    unlink(*path);
    return pv_error_errno(failure, "cannot save in this directory");
}

void pv_journal_release(struct pv_journal *journal)
{
    if (journal->file)
        fclose(PV_TAKE(journal->file));
    pv_recording_writer_release(&journal->writer);
}
