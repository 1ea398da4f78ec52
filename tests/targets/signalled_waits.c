/* Waits with epoll over and over, with a signal now and then, until it has a line of input. Reports
 * how many waits failed without a signal. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/time.h>

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
    (void)number;
    signals++;
}

int main(void)
{
    int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(epoll, EPOLL_CTL_ADD, 0, &event);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    puts("0");
    fflush(stdout);
    long waits = 0, wrong = 0;
    for (int ready = 0; ready <= 0; waits++) {
        for (volatile int i = 0; i < 2000; i++)
            ;
        int before = signals;
        ready = epoll_wait(epoll, &event, 1, 1);
        wrong += ready < 0 && (errno != EINTR || signals == before);
    }
    printf("{\"waits\": %ld, \"signals\": %d, \"wrong\": %ld}\n", waits, (int)signals, wrong);
    return 0;
}
