#include "format/io/safe_path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/fsuid.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/text.h"
#include "format/format.h"

enum {
    MOST_LINKS = 40,       /* the kernel's own limit */
    MOST_NUMBERS = 100000, /* all ranks of a large job may want one name */
};

/* In a user namespace, the host's root has another number. */
static bool is_trusted(uid_t user)
{
    struct stat root;
    return user == 0 || user == (uid_t)setfsuid((uid_t)-1) ||
           (stat("/", &root) == 0 && user == root.st_uid);
}

/* With an empty name, of the directory itself. */
static bool examine(int directory, const char *name, struct stat *facts)
{
    return fstatat(directory, name, facts, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0;
}

static bool is_same_file(int directory, const char *name, int fd)
{
    struct stat named, opened;
    return examine(directory, name, &named) && fstat(fd, &opened) == 0 &&
           named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

/* A hard link keeps the owner of what it is a link to. */
static bool may_be_linked(const struct pv_safe_path *entry, const struct stat *file)
{
    struct stat place;
    return !S_ISDIR(file->st_mode) && file->st_nlink > 1 &&
           (!examine(entry->directory, "", &place) || !is_trusted(place.st_uid) ||
            (place.st_mode & (S_IWGRP | S_IWOTH)));
}

/* Its links do not lead where they say, so only the kernel can follow them. */
static bool is_in_proc(const struct pv_safe_path *entry)
{
    struct statfs system;
    return fstatfs(entry->directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static int refuse(struct pv_safe_path *entry, const char *name)
{
    entry->planted = pv_strdup(name);
    return PV_SAFE_PATH_PLANTED;
}

struct walk {
    struct pv_safe_path *entry;
    uid_t guest;
    mode_t creates; /* the mode of the last directory, or 0 if none is to be created */
    char *rest;     /* of the path, after the entry's name; NULL at the end */
    char *guests_link;
    int links;
};

static void walk_release(struct walk *walk)
{
    free(walk->rest);
    free(walk->guests_link);
}

/* Takes over the descriptor. Leaves the name as it is. */
static int enter(struct pv_safe_path *entry, int directory)
{
    if (directory < 0)
        return errno;
    close(entry->directory);
    entry->directory = directory;
    return 0;
}

/* Goes on with the first name of `path`, which it frees. */
static int turn_to(struct walk *walk, char *path)
{
    PV_AUTO_FREE char *whole = path;
    const char *name = whole + strspn(whole, "/"), *end = strchrnul(name, '/');
    free(walk->entry->name);
    free(walk->rest);
    walk->entry->name = pv_strndup(name, (size_t)(end - name));
    walk->rest = *end ? pv_strdup(end + strspn(end, "/")) : NULL;
    return name > whole ? enter(walk->entry, open("/", O_PATH | O_DIRECTORY | O_CLOEXEC)) : 0;
}

static int admit_link(struct walk *walk, const struct stat *link)
{
    struct pv_safe_path *entry = walk->entry;
    bool is_guests = !is_trusted(link->st_uid);
    if ((is_guests && link->st_uid != walk->guest) || may_be_linked(entry, link))
        return refuse(entry, entry->name);
    if (is_guests && !walk->guests_link)
        walk->guests_link = pv_strdup(entry->name);
    return walk->links++ < MOST_LINKS ? 0 : ELOOP;
}

static int follow(struct walk *walk, int link)
{
    char target[PATH_MAX] = "";
    if (readlinkat(link, "", target, sizeof(target) - 1) < 0)
        return errno;
    return turn_to(walk, pv_sprintf("%s%s%s", target, walk->rest ? "/" : "", walk->rest ?: ""));
}

/* What is judged is what was opened, so nothing can be swapped in between. */
static int step(struct walk *walk, bool *has_arrived)
{
    struct pv_safe_path *entry = walk->entry;
    if (walk->rest && walk->creates)
        mkdirat(entry->directory, entry->name, *walk->rest ? ACCESSPERMS : walk->creates);
    PV_AUTO_FD int found = openat(entry->directory, entry->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat facts;
    bool is_link = found >= 0 && examine(found, "", &facts) && S_ISLNK(facts.st_mode);
    int failure = is_link ? admit_link(walk, &facts) : 0;
    if (failure || (is_link && !is_in_proc(entry)))
        return failure ?: follow(walk, found);
    *has_arrived = !walk->rest;
    if (*has_arrived || found < 0)
        return *has_arrived ? 0 : errno;
    /* Only an open as a directory sets off an automount. */
    int flags = O_PATH | O_DIRECTORY | O_CLOEXEC | (is_link ? 0 : O_NOFOLLOW);
    return enter(entry, openat(entry->directory, entry->name, flags))
               ?: turn_to(walk, PV_TAKE(walk->rest));
}

static int find(struct pv_safe_path *entry, const char *path, uid_t guest, mode_t creates)
{
    pv_safe_path_release(entry);
    /* It may be out of reach, which an absolute path does not mind. */
    int start = open(*path == '/' ? "/" : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (start < 0)
        return errno;
    *entry = (struct pv_safe_path){.directory = start};
    PV_AUTO(walk) walk = {.entry = entry, .guest = guest, .creates = creates};
    int failure = turn_to(&walk, pv_strdup(path));
    for (bool has_arrived = false; !failure && !has_arrived;)
        failure = step(&walk, &has_arrived);
    struct stat place;
    if (!failure && walk.guests_link &&
        (!examine(entry->directory, "", &place) || place.st_uid != guest))
        return refuse(entry, walk.guests_link);
    return failure;
}

int pv_safe_path_find(struct pv_safe_path *entry, const char *path, uid_t guest)
{
    return find(entry, path, guest, 0) ?: *entry->name ? 0 : EISDIR;
}

int pv_safe_path_make_directory(struct pv_safe_path *entry, const char *path, uid_t guest,
                                mode_t mode)
{
    PV_AUTO_FREE char *inside = pv_sprintf("%s/", path);
    return *path ? find(entry, inside, guest, mode) : ENOENT;
}

int pv_safe_path_place(struct pv_safe_path *entry, int start, const char *path, const char *name)
{
    pv_safe_path_release(entry);
    int directory = openat(start, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return errno;
    *entry = (struct pv_safe_path){.name = pv_strdup(name), .directory = directory};
    return 0;
}

/* As the kernel has it with fs.protected_regular, which is not set everywhere. */
static bool is_planted(const struct pv_safe_path *entry, const struct stat *file, uid_t guest)
{
    bool is_strangers = !is_trusted(file->st_uid) && file->st_uid != guest;
    if (!S_ISREG(file->st_mode))
        return !S_ISDIR(file->st_mode) && (is_strangers || may_be_linked(entry, file));
    struct stat place;
    return is_strangers && (!examine(entry->directory, "", &place) ||
                            ((place.st_mode & S_ISVTX) && place.st_uid != file->st_uid));
}

int pv_safe_path_open(struct pv_safe_path *entry, uid_t guest, int *fd)
{
    const int flags = O_WRONLY | O_NOCTTY | O_CLOEXEC;
    struct stat before, after;
    if (!examine(entry->directory, entry->name, &before))
        return errno;
    if (S_ISLNK(before.st_mode) && is_in_proc(entry)) {
        *fd = openat(entry->directory, entry->name, flags | O_APPEND);
        return *fd < 0 ? errno : 0;
    }
    if (is_planted(entry, &before, guest))
        return refuse(entry, entry->name);
    /* Should a file have become a FIFO since, that is not waited for. */
    PV_AUTO_FD int opened = openat(entry->directory, entry->name,
                                   flags | O_NOFOLLOW | (S_ISREG(before.st_mode) ? O_NONBLOCK : 0));
    if (opened < 0 || fstat(opened, &after) != 0)
        return errno;
    if (after.st_dev != before.st_dev || after.st_ino != before.st_ino)
        return refuse(entry, entry->name);
    *fd = pv_take_fd(&opened);
    return 0;
}

bool pv_safe_path_may_be_linked(const struct pv_safe_path *entry, int fd)
{
    struct stat file;
    /* A link that has been taken away again leaves no other trace. */
    return fstat(fd, &file) != 0 || may_be_linked(entry, &file) ||
           !is_same_file(entry->directory, entry->name, fd);
}

struct pv_error *pv_safe_path_refusal(const struct pv_safe_path *entry, const char *path)
{
    return pv_error_remedy(
        pv_error_new(PV_DENIED, "will not write to '%s': another user may have planted '%s'", path,
                     entry->planted),
        "if it is a link that you trust, give the path that it leads to; or choose another path");
}

int pv_safe_path_descriptor(const struct pv_safe_path *entry)
{
    if (!entry->name || !is_same_file(AT_FDCWD, "/proc/self/fd", entry->directory))
        return -1;
    struct pv_cursor name = pv_cursor_over(entry->name, strlen(entry->name));
    uint64_t number = 0;
    bool is_number = pv_cursor_number(&name, 10, &number) && name.left == 0;
    return is_number && number <= INT_MAX ? (int)number : -1;
}

int pv_safe_path_create_beside(const struct pv_safe_path *entry, mode_t mode, char **name, int *fd)
{
    *name = pv_sprintf(".pitviper-%d-%" PRIx64, getpid(), (uint64_t)pv_clock_now());
    *fd = openat(entry->directory, *name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return *fd < 0 ? errno : 0;
}

int pv_safe_path_create_numbered(struct pv_safe_path *entry, mode_t mode, int *fd)
{
    const char *extension = pv_format_extension(entry->name);
    int stem_length = (int)(extension - entry->name);
    for (int number = 1; number <= MOST_NUMBERS; number++) {
        PV_AUTO_FREE char *name =
            number == 1 ? pv_strdup(entry->name)
                        : pv_sprintf("%.*s-%d%s", stem_length, entry->name, number, extension);
        *fd = openat(entry->directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (*fd >= 0) {
            free(entry->name);
            entry->name = PV_TAKE(name);
            return 0;
        }
        if (errno != EEXIST)
            return errno;
    }
    return EEXIST;
}

int pv_safe_path_probe(const struct pv_safe_path *entry)
{
    PV_AUTO_FD int fd = openat(entry->directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (fd >= 0)
        return 0;

    /* Not every file system has files without a name. */
    PV_AUTO_FREE char *name = NULL;
    int failure = pv_safe_path_create_beside(entry, 0600, &name, &fd);
    if (!failure)
        unlinkat(entry->directory, name, 0);
    return failure;
}

void pv_safe_path_release(struct pv_safe_path *entry)
{
    if (entry->name)
        close(entry->directory);
    free(entry->name);
    free(entry->planted);
    *entry = (struct pv_safe_path){0};
}
