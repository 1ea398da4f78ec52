/* Uses SECONDS of CPU time, partly in the kernel, and reports how much. Usage: burner SECONDS */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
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

int main(int count, char **arguments)
{
    outer(count > 1 ? strtod(arguments[1], NULL) : 0);
    printf("%f\n", cpu_time());
    return 0;
}
