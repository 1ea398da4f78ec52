#include "push/checkpoint.h"

#include <fcntl.h>

/* The first release sent the series of a file in order, and kept one checkpoint for the spool. */
#define BOOKMARK_NAME "bookmark"

struct bookmark {
    uint64_t file;
    uint64_t totals; /* that were sent, of all series */
    uint64_t parts;  /* of the series that was under way */
};

static int open_checkpoint(const struct pv_backlog_file *file, int flags)
{
    char name[PV_SPOOL_NAME_SIZE];
    return open(pv_spool_checkpoint_name((uint64_t)file->started, name),
                flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
}

static off_t place_of(const struct pv_backlog_piece *piece)
{
    return (off_t)(piece->series * sizeof(piece->progress));
}

void pv_checkpoint_save(const struct pv_backlog_file *file, const struct pv_backlog_piece *piece)
{
    PV_AUTO_FD int fd = open_checkpoint(file, O_WRONLY | O_CREAT);
    /* A receiver can tell a part that it gets twice, so a failure is no harm. */
    (void)!pwrite(fd, &piece->progress, sizeof(piece->progress), place_of(piece));
}

static void apply_bookmark(struct pv_backlog_file *file)
{
    struct bookmark bookmark;
    PV_AUTO_FD int fd = open(BOOKMARK_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (read(fd, &bookmark, sizeof(bookmark)) != sizeof(bookmark) ||
        bookmark.file != (uint64_t)file->started)
        return;
    PV_EACH (piece, &file->pieces) {
        uint64_t first = file->upload->series.ranges.items[piece->series].first;
        if (bookmark.totals <= first || piece->progress.totals)
            continue;
        piece->progress = (struct pv_series_progress){
            (uint32_t)PV_MIN(bookmark.totals - first, UINT32_MAX), (uint32_t)bookmark.parts};
    }
}

void pv_checkpoint_restore(struct pv_backlog_file *file)
{
    PV_AUTO_FD int fd = open_checkpoint(file, O_RDONLY);
    PV_EACH (piece, &file->pieces) {
        struct pv_series_progress saved;
        if (pread(fd, &saved, sizeof(saved), place_of(piece)) != sizeof(saved))
            break;
        piece->progress = saved;
    }
    apply_bookmark(file);
}
