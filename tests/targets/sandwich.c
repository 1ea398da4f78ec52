/* The C layers of Python -> C -> Python -> C. */
#include <alloca.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#ifndef C_INNER
#define C_INNER c_inner
#endif

enum manner {
    RETURN_SOON,
    SPIN,
    SLEEP,
    SLEEP_BELOW_ALLOCA,
    EPOLL_BELOW_ALLOCA,
    READ_THE_CLOCK,
    SPIN_IN_HANDLER,
};

static volatile long counter;

__attribute__((noinline)) static void handler(int number)
{
    for (;;)
        counter += number;
}

/* Such a frame can be unwound only by rbp, which /proc does not show of a sleeper. */
__attribute__((noinline)) static void below_alloca(enum manner manner)
{
    char *room = alloca((size_t)(counter % 64 + 100));
    struct epoll_event event;
    int epoll = epoll_create1(0);
    memset(room, 0, 100);
    counter =
        manner == SLEEP_BELOW_ALLOCA ? read(0, room, 1) : epoll_wait(epoll, &event, 1, 1000000);
    _exit(room[0] + 1);
}

void C_INNER(enum manner manner)
{
    struct timespec now;
    if (manner == SLEEP)
        pause();
    if (manner == SLEEP_BELOW_ALLOCA || manner == EPOLL_BELOW_ALLOCA)
        below_alloca(manner);
    if (manner == SPIN_IN_HANDLER && signal(SIGUSR2, handler) != SIG_ERR)
        raise(SIGUSR2);
    while (manner == READ_THE_CLOCK && clock_gettime(CLOCK_MONOTONIC, &now) == 0)
        counter++;
    for (int i = 0; i < 300 || manner == SPIN; i = (i + 1) % 1000)
        counter++;
}

__attribute__((always_inline)) static inline void c_inlined(void (*callback)(void))
{
    callback(); /* the call back */
    counter++;
}

void c_outer(void (*callback)(void))
{
    c_inlined(callback);
}
