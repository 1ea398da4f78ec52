#include "format/io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "format/io/producer.h"
#include "format/io/safe_path.h"

enum {
    LONGEST_EXTENSION = 32 /* that a rescued file's name takes over */
};

struct pv_output {
    char *path;
    bool has_owner;
    struct pv_owner owner;
    bool is_stream; /* written as it is, and never replaced */
    bool may_overwrite, stays_in_place;
    bool needs_name;           /* a free one, which it takes when it is first written */
    int fd;                    /* the stream, or the file that is there; else -1 */
    struct pv_safe_path entry; /* of a regular file */
};

static const char *remedy_for(int failure)
{
    switch (failure) {
    case ENOENT:
    case ENOTDIR:
        return "create the directory first, or choose another path";
    case EISDIR:
        return "give the name of a file, not of a directory";
    case EACCES:
    case EPERM:
    case EROFS:
        return "choose a path that you may write to, such as one in /tmp";
    case ENOSPC:
    case EDQUOT:
        return "free some space, or choose a path on another disk";
    default:
        return "choose another path";
    }
}

static struct pv_error *cannot_write(const struct pv_output *output, int failure)
{
    if (failure == PV_SAFE_PATH_PLANTED)
        return pv_safe_path_refusal(&output->entry, output->path);
    struct pv_error *error = strcmp(output->path, "-") == 0
                                 ? pv_error_errno(failure, "cannot write to standard output")
                                 : pv_error_errno(failure, "cannot write '%s'", output->path);
    if (failure != EPIPE)
        return pv_error_remedy(error, "%s", remedy_for(failure));
    error->status = PV_GONE;
    return error;
}

/* Opening /dev/stdout anew would lose the place in a redirected file, and fails on a socket. */
static int share_descriptor(struct pv_output *output, int fd)
{
    output->is_stream = true;
    output->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (output->fd < 0)
        return errno;
    int flags = fcntl(output->fd, F_GETFL);
    return (flags & O_ACCMODE) == O_RDONLY ? EBADF : 0;
}

static int open_destination(struct pv_output *output)
{
    if (strcmp(output->path, "-") == 0)
        return share_descriptor(output, STDOUT_FILENO);
    int failure = pv_safe_path_find(&output->entry, output->path, output->owner.uid);
    if (failure)
        return failure;
    int descriptor = pv_safe_path_descriptor(&output->entry);
    if (descriptor >= 0)
        return share_descriptor(output, descriptor);

    failure = pv_safe_path_open(&output->entry, output->owner.uid, &output->fd);
    if (failure)
        return failure == ENOENT ? pv_safe_path_probe(&output->entry) : failure;
    struct stat status;
    if (fstat(output->fd, &status) != 0)
        return errno;
    output->is_stream = !S_ISREG(status.st_mode) || (fcntl(output->fd, F_GETFL) & O_APPEND);
    output->may_overwrite = !pv_safe_path_may_be_linked(&output->entry, output->fd);
    return 0;
}

static struct pv_output *new_output(const char *path, const struct pv_owner *owner)
{
    struct pv_output *output = PV_NEW(struct pv_output);
    *output = (struct pv_output){.path = pv_strdup(path), .has_owner = owner != NULL, .fd = -1};
    if (owner)
        output->owner = *owner;
    return output;
}

struct pv_error *pv_output_open(const char *path, const struct pv_owner *owner,
                                struct pv_output **result)
{
    PV_AUTO_PTR(pv_output) output = new_output(path, owner);
    int failure = open_destination(output);
    if (failure)
        return cannot_write(output, failure);
    *result = PV_TAKE(output);
    return NULL;
}

struct pv_error *pv_output_open_new(const char *name, const struct pv_owner *owner,
                                    struct pv_output **result)
{
    PV_AUTO_PTR(pv_output) output = new_output(name, owner);
    output->needs_name = true;
    int failure = pv_safe_path_place(&output->entry, AT_FDCWD, ".", name)
                      ?: pv_safe_path_probe(&output->entry);
    if (failure)
        return cannot_write(output, failure);
    *result = PV_TAKE(output);
    return NULL;
}

const char *pv_output_path(const struct pv_output *output)
{
    return output->path;
}

void pv_output_keep_in_place(struct pv_output *output)
{
    output->stays_in_place = output->may_overwrite;
}

/* Some file systems have no owners, and only root may give a file away. Neither is worth the
 * loss of a recording. */
static void try_to_give(int fd, uid_t uid, gid_t gid)
{
    bool is_given = fchown(fd, uid, gid) == 0 || fchown(fd, (uid_t)-1, gid) == 0;
    (void)is_given;
}

static void give_to_owner(const struct pv_output *output, int fd)
{
    if (output->has_owner)
        try_to_give(fd, output->owner.uid, output->owner.gid);
}

static void set_rights(const struct pv_output *output, int fd)
{
    struct stat old;
    if (output->fd < 0 || fstat(output->fd, &old) != 0) {
        give_to_owner(output, fd);
        return;
    }
    try_to_give(fd, old.st_uid, old.st_gid);
    fchmod(fd, old.st_mode & ACCESSPERMS);
}

static int replace(struct pv_output *output, const struct pv_producer *content)
{
    const struct pv_safe_path *entry = &output->entry;
    PV_AUTO_FREE char *name = NULL;
    PV_AUTO_FD int fd = -1;
    int failure = pv_safe_path_create_beside(entry, output->fd < 0 ? 0666 : 0600, &name, &fd);
    if (failure)
        return failure;
    set_rights(output, fd);
    failure = pv_producer_store(content, fd);
    if (!failure && renameat(entry->directory, name, entry->directory, entry->name) != 0)
        failure = errno;
    if (failure) {
        unlinkat(entry->directory, name, 0);
        return failure;
    }
    pv_close_at(&output->fd);
    output->fd = pv_take_fd(&fd);
    return 0;
}

/* The room is reserved first, so that a full disk is met while the old bytes are still whole. */
static int overwrite(int fd, const struct pv_producer *content)
{
    struct stat old;
    if (fstat(fd, &old) != 0 || lseek(fd, 0, SEEK_SET) != 0)
        return errno;
    off_t size = pv_producer_size(content);
    int failure = size > old.st_size ? posix_fallocate(fd, old.st_size, size - old.st_size) : 0;
    if (!failure)
        failure = pv_producer_store(content, fd);
    if (ftruncate(fd, failure ? old.st_size : size) != 0 && !failure)
        return errno;
    return failure;
}

/* The directory is not ours, is sticky or is read-only, or the file is a mount point. */
static bool forbids_only_replacing(int failure)
{
    return failure == EACCES || failure == EPERM || failure == EROFS || failure == EBUSY;
}

static int take_name(struct pv_output *output, mode_t mode)
{
    int failure = pv_safe_path_create_numbered(&output->entry, mode, &output->fd);
    if (failure)
        return failure;
    give_to_owner(output, output->fd);
    PV_AUTO_FREE char *wanted = output->path;
    output->path =
        pv_sprintf("%.*s%s", (int)(pv_base_name(wanted) - wanted), wanted, output->entry.name);
    output->needs_name = false;
    return 0;
}

/* An empty file holds the name meanwhile, as some file systems can only rename over another. */
static int create(struct pv_output *output, const struct pv_producer *content)
{
    int failure = take_name(output, 0666);
    if (failure)
        return failure;
    failure = replace(output, content);
    if (failure)
        pv_output_remove(output);
    return failure;
}

static int deliver(struct pv_output *output, const struct pv_producer *content)
{
    if (output->is_stream)
        return pv_producer_send(content, output->fd);
    if (output->needs_name)
        return create(output, content);
    if (output->stays_in_place)
        return overwrite(output->fd, content);
    int failure = replace(output, content);
    if (output->may_overwrite && forbids_only_replacing(failure))
        return overwrite(output->fd, content);
    return failure;
}

/* Gives the path of the new file, or NULL. */
static char *rescue_to(const char *directory, const struct pv_output *output,
                       const struct pv_producer *content)
{
    const char *extension = strchrnul(pv_base_name(output->path), '.');
    if (strlen(extension) > LONGEST_EXTENSION)
        extension = "";
    PV_AUTO_FREE char *path = pv_sprintf("%s/pitviper-XXXXXX%s", directory, extension);
    PV_AUTO_FD int fd = mkostemps(path, (int)strlen(extension), O_CLOEXEC);
    if (fd < 0)
        return NULL;
    if (pv_producer_store(content, fd) != 0) {
        unlink(path);
        return NULL;
    }
    give_to_owner(output, fd);
    return PV_TAKE(path);
}

static const char *temporary_directory(void)
{
    const char *preferred = getenv("TMPDIR");
    return preferred && *preferred ? preferred : "/tmp";
}

static char *rescue(const struct pv_output *output, const struct pv_producer *content)
{
    return rescue_to(temporary_directory(), output, content) ?: rescue_to("/tmp", output, content);
}

struct pv_error *pv_output_write(struct pv_output *output,
                                 void (*write)(FILE *, const void *context), const void *context)
{
    const struct pv_producer content = {write, context};
    int failure = deliver(output, &content);
    if (!failure)
        return NULL;
    struct pv_error *error = cannot_write(output, failure);
    if (failure == EPIPE)
        return error;
    PV_AUTO_FREE char *rescued = rescue(output, &content);
    if (rescued)
        return pv_error_remedy(error, "the output was saved as '%s' instead", rescued);
    return pv_error_remedy(error, "it could not be saved in /tmp either; %s", remedy_for(failure));
}

struct pv_error *pv_output_append(struct pv_output *output,
                                  void (*write)(FILE *, const void *context), const void *context,
                                  bool is_last)
{
    const struct pv_producer content = {write, context};
    int failure = is_last && !output->is_stream ? pv_producer_store(&content, output->fd)
                                                : pv_producer_send(&content, output->fd);
    return failure ? cannot_write(output, failure) : NULL;
}

/* It is no more readable than the file that it is beside. */
static int create_beside(struct pv_output *output, const struct pv_output *other,
                         const char *ending)
{
    if (other->is_stream)
        return ENOTDIR;
    struct stat old;
    mode_t mode = fstat(other->fd, &old) == 0 ? 0600 : 0666;
    PV_AUTO_FREE char *name = pv_sprintf("%s%s", other->entry.name, ending);
    return pv_safe_path_place(&output->entry, other->entry.directory, ".", name)
               ?: take_name(output, mode);
}

static int create_temporary(struct pv_output *output, const char *directory, const char *ending)
{
    PV_AUTO_FREE char *name = pv_sprintf("pitviper-%d%s", getpid(), ending);
    free(output->path);
    output->path = pv_sprintf("%s/%s", directory, name);
    return pv_safe_path_place(&output->entry, AT_FDCWD, directory, name) ?: take_name(output, 0600);
}

struct pv_error *pv_output_create_beside(const struct pv_output *other, const char *ending,
                                         struct pv_output **result)
{
    PV_AUTO_PTR(pv_output)
    output = new_output(other->path, other->has_owner ? &other->owner : NULL);
    int failure = create_beside(output, other, ending);
    if (failure)
        failure = create_temporary(output, temporary_directory(), ending);
    if (failure)
        failure = create_temporary(output, "/tmp", ending);
    if (failure)
        return cannot_write(output, failure);
    output->is_stream = true;
    *result = PV_TAKE(output);
    return NULL;
}

void pv_output_remove(struct pv_output *output)
{
    /* NFS would keep a file that is open under another name. */
    pv_close_at(&output->fd);
    unlinkat(output->entry.directory, output->entry.name, 0);
}

char *pv_output_timed_name(const char *stem, const char *ending)
{
    char when[32];
    time_t now = pv_clock_today();
    struct tm local;
    strftime(when, sizeof(when), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
    return pv_sprintf("%s-%s%s", stem, when, ending);
}

void pv_output_free(struct pv_output *output)
{
    if (!output)
        return;
    pv_close_at(&output->fd);
    pv_safe_path_release(&output->entry);
    free(output->path);
    free(output);
}

struct pv_error *pv_output_flush_stdout(void)
{
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        return pv_error_errno(errno, "cannot write to standard output");
    return NULL;
}
