/* A program with no Python in it: one thread spins, and one sleeps. */
#include <pthread.h>
#include <unistd.h>

static volatile long counter;

__attribute__((noinline)) static void spinning_leaf(void)
{
    for (;;)
        counter++;
}

static void *spinning_thread(void *unused)
{
    counter = write(1, "true\n", 5);
    spinning_leaf();
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, spinning_thread, NULL);
    while (pause())
        counter++;
}
