#include "push/queue.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/log.h"
#include "push/checkpoint.h"

#define LOOKING_GAP (500 * PV_MILLISECOND)

struct queue {
    struct pv_backlog backlog;
    struct timespec changed; /* the directory's time, when it was last listed */
    int64_t change_seen;     /* when that was first seen, on the monotonic clock */
    bool is_settled;
};

static void queue_release(struct queue *queue)
{
    pv_backlog_release(&queue->backlog);
}

static void finish(void *context, const struct pv_backlog_file *file, const struct pv_error *error)
{
    struct pv_sender *uploader = context;
    /* If it has gone, the agent has made room, and has counted it. */
    if (pv_spool_remove(AT_FDCWD, (uint64_t)file->started) && error) {
        uploader->counters->unreadable++;
        pv_log_note("dropping a spooled file: %s", error->message);
    }
}

/* A spool can hold thousands of files for days. Two changes can have one time, which some file
 * systems keep in seconds, so it is listed until that has stood for longer. */
static bool may_have_changed(struct queue *queue)
{
    struct stat facts = {0};
    if (stat(".", &facts) != 0 || facts.st_mtim.tv_sec != queue->changed.tv_sec ||
        facts.st_mtim.tv_nsec != queue->changed.tv_nsec) {
        queue->changed = facts.st_mtim;
        queue->change_seen = pv_clock_now();
    } else if (queue->is_settled) {
        return false;
    }
    queue->is_settled = pv_clock_now() - queue->change_seen > PV_SECOND;
    return true;
}

/* Both lists are in order of time. */
static void follow_spool(struct pv_backlog *backlog, const struct pv_spool_listing *spool)
{
    PV_AUTO(pv_backlog) before = {0};
    PV_SWAP(before.files, backlog->files);
    char name[PV_SPOOL_NAME_SIZE];
    size_t old = 0;
    PV_EACH (spooled, &spool->files) {
        while (old < before.files.count &&
               (uint64_t)before.files.items[old].started < spooled->time)
            old++;
        struct pv_backlog_file file = {0};
        if (old < before.files.count &&
            (uint64_t)before.files.items[old].started == spooled->time) {
            PV_SWAP(file, before.files.items[old]);
        } else {
            file.path = pv_strdup(pv_spool_name(spooled->time, name));
            file.started = (int64_t)spooled->time;
            pv_backlog_wake(backlog);
        }
        PV_PUSH(&backlog->files, file);
    }
    /* The agent has dropped these, perhaps just before a checkpoint was written. */
    PV_EACH (file, &before.files)
        if (file->path && access(file->path, F_OK) != 0)
            unlink(pv_spool_checkpoint_name((uint64_t)file->started, name));
}

static void list(struct queue *queue)
{
    PV_AUTO(pv_spool_listing) spool = {0};
    if (pv_spool_list(&spool, AT_FDCWD))
        follow_spool(&queue->backlog, &spool);
    else
        queue->is_settled = false;
}

/* Each series is tried once more, and again if that was its first failure. */
static void send_last(struct queue *queue)
{
    struct pv_backlog *backlog = &queue->backlog;
    list(queue);
    pv_backlog_hurry(backlog);
    while (pv_backlog_send(backlog) && backlog->next_round <= pv_clock_now() + PV_FIRST_BACKOFF &&
           pv_lifetime_wait(backlog->uploader->lifetime, backlog->next_round))
        ;
}

void pv_queue_serve(struct pv_sender *uploader)
{
    PV_AUTO(queue) queue = {.backlog.uploader = uploader};
    queue.backlog.owner =
        (struct pv_backlog_owner){pv_checkpoint_restore, pv_checkpoint_save, finish, uploader};
    struct pv_lifetime *lifetime = uploader->lifetime;
    while (!pv_lifetime_is_ending(lifetime)) {
        if (may_have_changed(&queue))
            list(&queue);
        if (!pv_backlog_send(&queue.backlog))
            return;
        if (!pv_lifetime_is_ending(lifetime))
            pv_lifetime_wait(lifetime,
                             PV_MIN(queue.backlog.next_round, pv_clock_now() + LOOKING_GAP));
    }
    send_last(&queue);
}
