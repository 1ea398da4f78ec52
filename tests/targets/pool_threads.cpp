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
    double worked = 0;
};

Pool &pool = *new Pool; // its threads outlive the program's destructors

double cpu_seconds()
{
    timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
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
        double start = cpu_seconds();
        pool.job(pool.steps);
        pool.worked = cpu_seconds() - start;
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

extern "C" double last_work()
{
    std::lock_guard<std::mutex> held(pool.lock);
    return pool.worked;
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
