#include "push/queue.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/log.h"

#define CHECKPOINT_NAME "bookmark"
#define LOOKING_GAP (500 * PV_MILLISECOND)

struct saved_checkpoint {
    uint64_t file, done, part;
};

/* It is overwritten in place, which works on a full disk too. If it is lost, a part is sent twice.
 */
static void save_checkpoint(const struct pv_checkpoint *checkpoint)
{
    struct saved_checkpoint saved = {checkpoint->file, checkpoint->done, checkpoint->part};
    PV_AUTO_FD int fd = open(CHECKPOINT_NAME, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (write(fd, &saved, sizeof(saved)) != sizeof(saved))
        pv_log_detail("cannot write the checkpoint");
}

static struct pv_checkpoint find_checkpoint(uint64_t file)
{
    struct saved_checkpoint saved;
    PV_AUTO_FD int fd = open(CHECKPOINT_NAME, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (read(fd, &saved, sizeof(saved)) != sizeof(saved) || saved.file != file)
        saved = (struct saved_checkpoint){0};
    return (struct pv_checkpoint){saved.done, saved.part, .save = save_checkpoint, .file = file};
}

/* False if it had to stop short. */
static bool send_file(struct pv_uploader *uploader, uint64_t file)
{
    char name[PV_SPOOL_NAME_SIZE];
    struct pv_checkpoint checkpoint = find_checkpoint(file);
    PV_AUTO_PTR(pv_error) error = pv_upload(uploader, pv_spool_name(file, name), &checkpoint);
    if (!error && !checkpoint.is_finished)
        return false;
    /* If it has gone, the agent has made room, and has counted it. */
    if (unlink(name) == 0 && error) {
        uploader->counters->unreadable++;
        pv_log_note("dropping a spooled file: %s", error->message);
    }
    return access(name, F_OK) != 0;
}

void pv_queue_serve(struct pv_uploader *uploader)
{
    PV_AUTO(pv_spool_listing) spool = {0};
    for (;;) {
        bool is_last_round = pv_lifetime_is_ending(uploader->lifetime);
        pv_spool_list(&spool, AT_FDCWD);
        PV_EACH (file, &spool.files)
            if (!send_file(uploader, file->time))
                return;
        if (is_last_round)
            return;
        if (!pv_lifetime_is_ending(uploader->lifetime))
            pv_lifetime_wait(uploader->lifetime, pv_clock_now() + LOOKING_GAP);
    }
}
