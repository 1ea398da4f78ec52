/* What targets need done from C, behind Python's back. They load this with ctypes. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct start {
    const char *name;
    void (*first)(void);
    int spins;
    pid_t tid;
    sem_t started;
};

static void *run_thread(void *argument)
{
    struct start *start = argument;
    volatile int spins = start->spins;
    prctl(PR_SET_NAME, start->name);
    if (start->first)
        start->first();
    start->tid = gettid();
    sem_post(&start->started);
    for (;;)
        if (!spins)
            pause();
    return NULL;
}

/* Starts a thread that calls `first`, if given, and then spins or sleeps. Returns its tid. */
pid_t start_thread(const char *name, int spins, void (*first)(void), pthread_t *thread)
{
    struct start start = {.name = name, .first = first, .spins = spins};
    sem_init(&start.started, 0, 0);
    pthread_create(thread, NULL, run_thread, &start);
    while (sem_wait(&start.started) != 0)
        ;
    return start.tid;
}

static void *call_if_given(void *callback)
{
    if (callback)
        ((void (*)(void))callback)();
    return NULL;
}

/* Runs one thread that calls `callback`, if given, to its end. */
void run_one_thread(void (*callback)(void))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, call_if_given, (void *)callback) == 0)
        pthread_join(thread, NULL);
}

void churn_threads(void (*callback)(void))
{
    for (;;)
        run_one_thread(callback);
}

/* Needs the GIL, and never gives the caller's thread state back. */
void run_in_subinterpreter(const char *code)
{
    ((void *(*)(void))dlsym(RTLD_DEFAULT, "Py_NewInterpreter"))();
    ((int (*)(const char *))dlsym(RTLD_DEFAULT, "PyRun_SimpleString"))(code);
}

/* Waits once; 1 if that was interrupted. */
int epoll_is_interrupted(int milliseconds)
{
    static int epoll;
    struct epoll_event event;
    if (!epoll)
        epoll = epoll_create1(0);
    return epoll_wait(epoll, &event, 1, milliseconds) < 0 && errno == EINTR;
}

/* The parent of a vfork() is in uninterruptible sleep until the child ends. */
void sleep_uninterruptibly(void)
{
    /* NOLINTBEGIN(*fork) */
    if (vfork() == 0) {
        pause();
        _exit(0);
    }
    /* NOLINTEND(*fork) */
}

static atomic_long signals_seen;

static void count_signal(int number)
{
    (void)number;
    signals_seen++;
}

/* Real-time signals are queued, so each one sent is one call of the handler. */
long count_signals(void)
{
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = count_signal}, NULL);
    return signals_seen;
}
