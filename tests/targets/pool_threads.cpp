// A library with a pool of its own. The caller sleeps while the worker works, and the worker spins
// for a while before it sleeps in turn.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <pthread.h>
#include <thread>

namespace
{

constexpr int SPINS = 40000;

struct Pool {
    std::mutex turn, lock;
    std::condition_variable changed;
    std::atomic<long> steps{0};
    void (*job)(long) = nullptr;
    void (*callback)() = nullptr;
    double worked[2] = {}; // on a CPU, and by the clock
};

Pool &pool = *new Pool; // its threads outlive the program's destructors

double seconds(clockid_t clock)
{
    timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

void compute(long steps)
{
    volatile double sum = 0;
    for (long i = 0; i < 4 * steps; i++)
        sum = sum * 0.5 + 1;
}

inline __attribute__((always_inline)) void relax()
{
#if defined(__aarch64__)
    __asm__ volatile("yield");
#else
    __builtin_ia32_pause();
#endif
}

void serve()
{
    pthread_setname_np(pthread_self(), "pool");
    for (;;) {
        for (int i = 0; i < SPINS && !pool.steps; i++)
            relax();
        std::unique_lock<std::mutex> held(pool.lock);
        pool.changed.wait(held, [] { return pool.steps != 0; });
        double cpu = seconds(CLOCK_THREAD_CPUTIME_ID), wall = seconds(CLOCK_MONOTONIC);
        pool.job(pool.steps);
        pool.worked[0] = seconds(CLOCK_THREAD_CPUTIME_ID) - cpu;
        pool.worked[1] = seconds(CLOCK_MONOTONIC) - wall;
        if (pool.callback)
            pool.callback();
        pool.steps = 0;
        pool.changed.notify_all();
    }
}

} // namespace

extern "C" void submit(void (*job)(long), long steps)
{
    static std::once_flag started;
    std::call_once(started, [] { std::thread(serve).detach(); });
    std::lock_guard<std::mutex> held(pool.lock);
    pool.job = job;
    pool.steps = steps;
    pool.changed.notify_all();
}

extern "C" void run(long steps, int is_parallel)
{
    if (!is_parallel)
        return compute(steps);
    std::lock_guard<std::mutex> turn(pool.turn);
    submit(compute, steps);
    std::unique_lock<std::mutex> held(pool.lock);
    pool.changed.wait(held, [] { return pool.steps == 0; });
}

extern "C" double last_work(int by_the_clock)
{
    std::lock_guard<std::mutex> held(pool.lock);
    return pool.worked[by_the_clock];
}

extern "C" void set_callback(void (*callback)())
{
    pool.callback = callback;
}

extern "C" void start_background()
{
    std::thread([] {
        pthread_setname_np(pthread_self(), "background");
        for (;;)
            compute(1000000);
    }).detach();
}
