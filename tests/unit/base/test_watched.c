#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/watched/watched.h"
#include "unit.h"

#define TIMEOUT (20 * PV_MILLISECOND)

enum {
    KEY = 7
};

/* The opening of a FIFO waits until its other end is opened. */
static void hang_and_recover(void)
{
    PV_AUTO_FREE char *path = pv_sprintf("/tmp/pitviper-watched-%d", getpid());
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    ck_assert(pv_watched_openat(KEY, AT_FDCWD, path, O_RDONLY) == -1 && errno == ETIMEDOUT);
    ck_assert(pv_watched_is_hung(KEY) && !pv_watched_is_hung(KEY + 1));
    ck_assert_uint_eq(pv_watched_next_hang(), KEY);
    ck_assert_uint_eq(pv_watched_next_hang(), 0);
    ck_assert(pv_watched_openat(KEY, AT_FDCWD, "/", O_PATH) == -1 && errno == ETIMEDOUT);
    ck_assert_int_eq(close(pv_watched_openat(KEY + 1, AT_FDCWD, "/proc/self/fd/1", O_PATH)), 0);

    PV_AUTO_FD int writer = open(path, O_WRONLY);
    ck_assert_int_ge(writer, 0);
    while (pv_watched_is_hung(KEY))
        usleep(1000);
    /* The end that was opened late has been closed. */
    ck_assert(open(path, O_WRONLY | O_NONBLOCK) == -1 && errno == ENXIO);
    unlink(path);
}

UNIT_TEST(test_thread_goes_on_without_a_call_that_hangs)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    pv_watched_start(TIMEOUT);
    for (int i = 0; i < 3; i++) {
        pid_t before = gettid();
        int64_t began = pv_clock_now(), cpu_time = pv_clock_thread();
        hang_and_recover();
        ck_assert(gettid() != before && gettid() == pv_watched_task());
        ck_assert_int_gt(pv_clock_thread(), cpu_time);
        /* From the second time, the key has had to rest. */
        ck_assert(i == 0 || pv_clock_now() - began >= 20 * TIMEOUT);
    }
    sigprocmask(SIG_SETMASK, NULL, &mask);
    ck_assert(sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGTERM));
}

UNIT_TEST(test_pinned_thread_keeps_its_task)
{
    pv_watched_start(TIMEOUT);
    pv_watched_pin(true);
    hang_and_recover();
    ck_assert_int_eq(gettid(), getpid());
}

UNIT_TEST(test_long_scattered_read_equals_the_plain_one)
{
    const size_t size = 1 << 20;
    uint8_t *memory = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    for (size_t i = 0; i < size; i++)
        memory[i] = (uint8_t)(i % 251);
    ck_assert_int_eq(mprotect(memory + size, size, PROT_NONE), 0);
    pv_watched_start(TIMEOUT);
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct iovec plain[300], watched[300], remote[300];
        size_t count = seed % 2 ? 3 : PV_COUNT(remote), longest = 2 * size / count;
        PV_AUTO_FREE uint8_t *expected = pv_alloc(2, size), *got = pv_alloc(2, size);
        for (size_t i = 0; i < count; i++) {
            uint64_t random = pv_hash_word(seed * PV_COUNT(remote) + i);
            remote[i] = (struct iovec){memory + random % size, (random >> 32) % longest};
            plain[i] = (struct iovec){expected + i * longest, remote[i].iov_len};
            watched[i] = (struct iovec){got + i * longest, remote[i].iov_len};
        }
        ck_assert_int_eq(pv_watched_vm_readv(KEY, getpid(), watched, remote, count),
                         process_vm_readv(getpid(), plain, count, remote, count, 0));
        ck_assert(memcmp(got, expected, 2 * size) == 0);
    }
}
