/* Usage: burner SECONDS [stay]. Uses that much CPU time, times $PITVIPER_SLOWNESS, partly in the
 * kernel. It reports how much it used and how often it gave up a CPU. With `stay`, it then sleeps.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#ifndef INNER
#define INNER inner
#endif

static double cpu_time(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

__attribute__((noinline)) static void INNER(int zeros)
{
    static char block[1 << 20];
    for (volatile int i = 0; i < 100000; i++)
        ;
    if (read(zeros, block, sizeof(block)) < 0)
        exit(1);
}

__attribute__((noinline)) static void outer(double seconds)
{
    int zeros = open("/dev/zero", O_RDONLY);
    for (double end = cpu_time() + seconds; cpu_time() < end;)
        INNER(zeros);
}

static long switches(void)
{
    struct rusage used;
    getrusage(RUSAGE_SELF, &used);
    return used.ru_nvcsw + used.ru_nivcsw;
}

int main(int count, char **arguments)
{
    double start = cpu_time();
    long switches_before = switches();
    const char *slowness = getenv("PITVIPER_SLOWNESS") ?: "1";
    outer(count > 1 ? strtod(arguments[1], NULL) * strtod(slowness, NULL) : 0);
    printf("[%f, %ld]\n", cpu_time() - start, switches() - switches_before);
    fflush(stdout);
    if (count > 2)
        pause();
    return 0;
}
