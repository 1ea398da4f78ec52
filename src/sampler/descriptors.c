#include "sampler/descriptors.h"

#include <fcntl.h>
#include <stdint.h>

enum {
    LEAST_RESERVE = 3,
    OPTIONAL_RESERVE = 8,
    /* As many as native/module.c keeps of libraries. */
    RESERVED_FRACTION = 8,
};

/* The kernel hands out the lowest free number. Such a descriptor can be neither read nor written.
 */
static int open_placeholder(void)
{
    return open("/", O_PATH | O_CLOEXEC);
}

void pv_descriptors_fill_standard(void)
{
    int fd;
    do
        fd = open_placeholder();
    while (fd >= 0 && fd <= STDERR_FILENO);
    pv_close_at(&fd);
}

struct rlimit pv_descriptors_raise_limit(void)
{
    struct rlimit limit = {0};
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    return limit;
}

static rlim_t current_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

struct pv_error *pv_descriptors_shortage(void)
{
    return pv_error_remedy(
        pv_error_new(PV_FAILED, "pitviper is out of file descriptors, of which it may have %ju",
                     (uintmax_t)current_limit()),
        PV_DESCRIPTORS_REMEDY);
}

struct pv_error *pv_descriptors_check_room(enum pv_need need)
{
    rlim_t limit = current_limit();
    const rlim_t reserves[] = {
        [PV_NEED_ESSENTIAL] = LEAST_RESERVE,
        [PV_NEED_BACKUP] = LEAST_RESERVE + 2,
        [PV_NEED_OPTIONAL] = OPTIONAL_RESERVE + limit / RESERVED_FRACTION,
    };
    PV_AUTO_FD int next = open_placeholder();
    return next >= 0 && (rlim_t)next + reserves[need] < limit ? NULL : pv_descriptors_shortage();
}
