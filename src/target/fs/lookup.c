#include "target/fs/lookup.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/text.h"
#include "target/fs/file_system.h"

enum {
    LINK_LIMIT = 40,               /* the kernel's own */
    STEP_LIMIT = PATH_MAX / 2,     /* as many names as the longest path has */
    NO_SYMLINK_FOLLOWING = 0x2000, /* ST_NOSYMFOLLOW, which older libcs lack */
};

struct walk {
    int start;
    bool is_in_root;
    int at;                /* what has been reached */
    struct pv_text walked; /* the way there, as "/NAME/NAME", which has no link and no ".." */
    char *path, *rest;     /* what is left is `rest`, within `path`; NULL at the end */
    unsigned links;
};

static void walk_release(struct walk *walk)
{
    pv_close_at(&walk->at);
    pv_text_release(&walk->walked);
    free(walk->path);
}

static void put_in_front(struct walk *walk, const char *names)
{
    __attribute__((unused)) PV_AUTO_FREE char *old = walk->path;
    walk->path = walk->rest =
        walk->rest ? pv_sprintf("%s/%s", names, walk->rest) : pv_strdup(names);
}

static void return_to_start(struct walk *walk)
{
    pv_close_at(&walk->at);
    walk->at = fcntl(walk->start, F_DUPFD_CLOEXEC, 0);
    pv_text_cut(&walk->walked, 0);
}

/* The directory may have been moved, so its parent is found from the start again. */
static bool go_up(struct walk *walk)
{
    const char *walked = pv_text_string(&walk->walked), *last = strrchr(walked, '/');
    if (!last)
        return walk->is_in_root;
    pv_text_cut(&walk->walked, (size_t)(last - walked));
    put_in_front(walk, pv_text_string(&walk->walked));
    return_to_start(walk);
    return true;
}

static bool may_follow(const struct walk *walk, int link, const struct stat *facts)
{
    struct stat directory;
    struct statvfs mount;
    if (fstat(walk->at, &directory) != 0 || fstatvfs(link, &mount) != 0 ||
        (mount.f_flag & NO_SYMLINK_FOLLOWING) || pv_file_system_of(link) == PV_FILE_SYSTEM_KERNEL)
        return false;
    bool is_shared = (directory.st_mode & S_ISVTX) && (directory.st_mode & S_IWOTH);
    return walk->rest || !is_shared || facts->st_uid == directory.st_uid ||
           facts->st_uid == (uid_t)setfsuid((uid_t)-1);
}

static bool follow(struct walk *walk, int link)
{
    char target[PATH_MAX] = "";
    if (++walk->links > LINK_LIMIT || readlinkat(link, "", target, sizeof(target) - 1) <= 0)
        return false;
    put_in_front(walk, target);
    if (target[0] == '/')
        return_to_start(walk);
    return target[0] != '/' || walk->is_in_root;
}

static bool enter(struct walk *walk, const char *name, bool follows_last)
{
    const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
    /* Only O_DIRECTORY triggers an automount. */
    PV_AUTO_FD int found = walk->rest ? openat(walk->at, name, flags | O_DIRECTORY) : -1;
    if (found < 0) {
        struct stat facts;
        found = openat(walk->at, name, flags);
        if (found < 0 || fstat(found, &facts) != 0)
            return false;
        if (S_ISLNK(facts.st_mode) && (walk->rest || follows_last))
            return may_follow(walk, found, &facts) && follow(walk, found);
        if (walk->rest)
            return false;
    }
    PV_SWAP(walk->at, found);
    pv_text_printf(&walk->walked, "/%s", name);
    return true;
}

int pv_lookup(int start, const char *path, bool follows_last)
{
    if (!*path || strlen(path) >= PATH_MAX)
        return -1;
    PV_AUTO(walk) walk = {start, path[0] == '/', .at = -1};
    put_in_front(&walk, path);
    return_to_start(&walk);
    for (unsigned steps = 0; walk.rest && walk.at >= 0;) {
        const char *name = strsep(&walk.rest, "/");
        if (!*name || strcmp(name, ".") == 0)
            continue;
        if (++steps > STEP_LIMIT ||
            !(strcmp(name, "..") == 0 ? go_up(&walk) : enter(&walk, name, follows_last)))
            return -1;
    }
    return pv_take_fd(&walk.at);
}
