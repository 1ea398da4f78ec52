#include "recorder/backup.h"

#include "base/log.h"
#include "sampler/descriptors.h"

static void note_failure(const struct pv_error *error)
{
    pv_log_note("%s; the run goes on, but is lost if pitviper is killed", error->message);
}

void pv_backup_begin(struct pv_backup *backup, struct pv_profile *profile,
                     const struct pv_output *output)
{
    PV_AUTO_PTR(pv_error) error = pv_descriptors_check_room(PV_NEED_BACKUP);
    error = error ?: pv_output_create_beside(output, ".partial.pitviper", &backup->file);
    if (error)
        note_failure(error);
    else
        pv_stream_init(&backup->stream, profile, backup->file, true);
}

void pv_backup_append(struct pv_backup *backup)
{
    const struct pv_error *failure = backup->file ? pv_stream_append(&backup->stream) : NULL;
    if (!failure)
        return;
    note_failure(failure);
    /* The output may need the room. */
    pv_backup_release(backup);
}

void pv_backup_keep(struct pv_backup *backup)
{
    if (!backup->file)
        return;
    /* Without its end it still opens, and the disk that refuses that may hold no other copy. */
    pv_error_free(pv_stream_finish(&backup->stream));
    pv_log_note("the samples are kept in %s, which 'pitviper convert' reads",
                pv_output_path(backup->file));
    pv_output_free(PV_TAKE(backup->file));
}

void pv_backup_release(struct pv_backup *backup)
{
    pv_stream_release(&backup->stream);
    if (backup->file)
        pv_output_remove(backup->file);
    pv_output_free(PV_TAKE(backup->file));
}
