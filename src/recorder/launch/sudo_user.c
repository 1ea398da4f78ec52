#include "recorder/launch/sudo_user.h"

#include <grp.h>
#include <pwd.h>

#include "base/cursor.h"

static bool read_id(const char *variable, uint64_t *id)
{
    const char *text = getenv(variable) ?: "";
    struct pv_cursor digits = pv_cursor_over(text, strlen(text));
    return pv_cursor_number(&digits, 10, id) && digits.left == 0 && *id < UINT32_MAX;
}

bool pv_sudo_user_find(struct pv_owner *sudo_user)
{
    uint64_t uid, gid;
    if (geteuid() != 0 || !read_id("SUDO_UID", &uid) || uid == 0)
        return false;
    if (!read_id("SUDO_GID", &gid)) {
        const struct passwd *user = getpwuid((uid_t)uid);
        gid = user ? user->pw_gid : uid;
    }
    *sudo_user = (struct pv_owner){(uid_t)uid, (gid_t)gid};
    return true;
}

bool pv_sudo_user_become(const struct pv_owner *sudo_user)
{
    const struct passwd *user = getpwuid(sudo_user->uid);
    if (user) {
        setenv("HOME", user->pw_dir, 1);
        setenv("USER", user->pw_name, 1);
        setenv("LOGNAME", user->pw_name, 1);
    }
    return (user ? initgroups(user->pw_name, sudo_user->gid) : setgroups(0, NULL)) == 0 &&
           setgid(sudo_user->gid) == 0 && setuid(sudo_user->uid) == 0;
}
