#include "agent/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "format/io/safe_path.h"
#include "recorder/launch/sudo_user.h"

/* There is only one, so an agent that is killed leaves nothing that the next does not remove. */
#define PARTIAL_NAME ".pitviper-partial"

struct pv_error *pv_directory_claim(const char *path, mode_t mode, int *directory)
{
    struct pv_owner sudo_user;
    PV_AUTO(pv_safe_path) entry = {0};
    *directory = -1;
    int failure = pv_safe_path_make_directory(
        &entry, path, pv_sudo_user_find(&sudo_user) ? sudo_user.uid : 0, mode);
    if (failure == PV_SAFE_PATH_PLANTED)
        return pv_safe_path_refusal(&entry, path);
    if (!failure)
        *directory = openat(entry.directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*directory < 0 || faccessat(*directory, ".", W_OK, AT_EACCESS) != 0)
        return pv_error_remedy(pv_error_errno(failure ?: errno, "cannot write in '%s'", path),
                               "give a directory that you may write in, or may create");
    if (flock(*directory, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return pv_error_remedy(pv_error_new(PV_FAILED, "another agent is writing in '%s'", path),
                               "give each agent a directory of its own");
    return NULL;
}

static int publish(int directory, int failure, const char *name)
{
    if (!failure && renameat(directory, PARTIAL_NAME, directory, name) != 0)
        failure = errno;
    if (failure)
        unlinkat(directory, PARTIAL_NAME, 0);
    return failure;
}

int pv_directory_write(int directory, const char *name, const struct pv_producer *content,
                       mode_t mode)
{
    unlinkat(directory, PARTIAL_NAME, 0);
    PV_AUTO_FD int fd = openat(directory, PARTIAL_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                               mode ?: DEFFILEMODE);
    int failure =
        fd < 0 || (mode && fchmod(fd, mode) != 0) ? errno : pv_producer_store(content, fd);
    return publish(directory, failure, name);
}

int pv_directory_link(int directory, const char *link, const char *name)
{
    return publish(directory, symlinkat(name, directory, PARTIAL_NAME) ? errno : 0, link);
}
