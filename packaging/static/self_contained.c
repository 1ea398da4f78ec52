/* Keeps the static program from needing any file of the system that it was copied into.
 *
 * glibc loads plug-ins even into a static program, for accounts and for character sets, and those
 * of another version of glibc crash it. The linker sends the calls that would do so here; see
 * cmake/static.cmake. */
#include <curses.h>
#include <grp.h>
#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "xterm_description.h"

struct passwd *find_user(uid_t uid) __asm__("__wrap_getpwuid");
int join_groups(const char *user, gid_t own) __asm__("__wrap_initgroups");
char *set_plain_locale(int category, const char *name) __asm__("__wrap_setlocale");
char *set_any_locale(int category, const char *name) __asm__("__real_setlocale");
int set_up_terminal(const char *kind, int fd, int *reason) __asm__("__wrap_setupterm");
int set_up_known_terminal(const char *kind, int fd, int *reason) __asm__("__real_setupterm");

struct passwd *find_user(uid_t uid)
{
    FILE *file = fopen("/etc/passwd", "re");
    if (!file)
        return NULL;
    struct passwd *user = fgetpwent(file);
    while (user && user->pw_uid != uid)
        user = fgetpwent(file);
    fclose(file);
    return user;
}

static bool has_member(const struct group *group, const char *user)
{
    for (char **member = group->gr_mem; *member; member++)
        if (strcmp(*member, user) == 0)
            return true;
    return false;
}

int join_groups(const char *user, gid_t own)
{
    static gid_t groups[NGROUPS_MAX];
    size_t count = 0;
    groups[count++] = own;
    FILE *file = fopen("/etc/group", "re");
    if (file) {
        for (const struct group *group; count < NGROUPS_MAX && (group = fgetgrent(file));)
            if (group->gr_gid != own && has_member(group, user))
                groups[count++] = group->gr_gid;
        fclose(file);
    }
    return setgroups(count, groups);
}

/* Of the character sets that locales use, only UTF-8 and that of "C" are built in. */
char *set_plain_locale(int category, const char *name)
{
    char *chosen = set_any_locale(category, name);
    if (name && chosen && strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        return set_any_locale(category, "C");
    return chosen;
}

/* Small images have no terminfo. ncurses takes a description in place of a directory's name. */
int set_up_terminal(const char *kind, int fd, int *reason)
{
    int result = set_up_known_terminal(kind, fd, reason);
    if (result == OK || strcmp(kind, "xterm") != 0)
        return result;
    setenv("TERMINFO", XTERM_DESCRIPTION, 1);
    return set_up_known_terminal(kind, fd, reason);
}
