/* Reports once, and then spins in a function that only its symbol table names. It has data that
 * it never touches, so its file is never all in memory. */
#include <stdio.h>

char untouched[1 << 20] = {1};

__attribute__((noinline)) static void secret_name(void)
{
    puts("0");
    fflush(stdout);
    for (volatile unsigned i = 0;; i++)
        ;
}

int main(void)
{
    secret_name();
}
