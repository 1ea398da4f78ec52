#include "push/queue.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/log.h"

#define BOOKMARK_NAME "bookmark"
#define LOOKING_GAP (500 * PV_MILLISECOND)

struct saved_bookmark {
    uint64_t file, done, part;
};

/* It is overwritten in place, which works on a full disk too. If it is lost, a part is sent twice.
 */
static void save_bookmark(const struct pv_bookmark *bookmark)
{
    struct saved_bookmark saved = {bookmark->file, bookmark->done, bookmark->part};
    PV_AUTO_FD int fd = open(BOOKMARK_NAME, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (write(fd, &saved, sizeof(saved)) != sizeof(saved))
        pv_log_detail("cannot write the bookmark");
}

static struct pv_bookmark find_bookmark(uint64_t file)
{
    struct saved_bookmark saved;
    PV_AUTO_FD int fd = open(BOOKMARK_NAME, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (read(fd, &saved, sizeof(saved)) != sizeof(saved) || saved.file != file)
        saved = (struct saved_bookmark){0};
    return (struct pv_bookmark){saved.done, saved.part, .save = save_bookmark, .file = file};
}

/* False if it had to stop short. */
static bool send_file(struct pv_uploader *uploader, uint64_t file)
{
    char name[PV_SPOOL_NAME_SIZE];
    struct pv_bookmark bookmark = find_bookmark(file);
    PV_AUTO_PTR(pv_error) error = pv_upload(uploader, pv_spool_name(file, name), &bookmark);
    if (!error && !bookmark.is_finished)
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
        bool is_last_round = pv_shift_is_ending(uploader->shift);
        pv_spool_list(&spool, AT_FDCWD);
        PV_EACH (file, &spool.files)
            if (!send_file(uploader, file->time))
                return;
        if (is_last_round)
            return;
        if (!pv_shift_is_ending(uploader->shift))
            pv_shift_wait(uploader->shift, pv_clock_now() + LOOKING_GAP);
    }
}
