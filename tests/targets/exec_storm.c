/* Calls exec from a thread that is not the first, beside threads that spin, as many times as its
 * argument says. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *spin(void *unused)
{
    for (volatile int forever = 1; forever;)
        ;
    return unused;
}

static void *exec_again(void *arguments)
{
    char **words = arguments;
    char left[16];
    snprintf(left, sizeof(left), "%ld", strtol(words[1], NULL, 10) - 1);
    for (volatile int i = 0; i < 500000; i++)
        ;
    execl(words[0], words[0], left, NULL);
    return NULL;
}

int main(int count, char **arguments)
{
    if (count != 2 || strtol(arguments[1], NULL, 10) == 0)
        return count != 2;
    pthread_t thread;
    for (int i = 0; i < 2; i++)
        pthread_create(&thread, NULL, spin, NULL);
    pthread_create(&thread, NULL, exec_again, arguments);
    pthread_join(thread, NULL);
    return 1;
}
