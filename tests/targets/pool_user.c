/* A library that gives its work to the pool of pool_threads.cpp, and waits for it in its own code.
 */
#include <semaphore.h>

void submit(void (*job)(long steps), long steps);
double last_work(void);
void run(long steps, int is_parallel);

static sem_t done;

__attribute__((constructor)) static void prepare(void)
{
    sem_init(&done, 0, 0);
}

static void job(long steps)
{
    for (volatile long i = 0; i < 4 * steps; i++)
        continue;
    sem_post(&done);
}

void run(long steps, int is_parallel)
{
    if (is_parallel)
        submit(job, steps);
    else
        job(steps);
    while (sem_wait(&done) != 0)
        continue;
    /* This waits for the worker's bookkeeping, which would else go on into the next call. */
    if (is_parallel)
        last_work();
}
