/* A library whose copies differ only in the name NAME. */
#include <stdlib.h>

#include "trap.h"

#ifndef NAME
#define NAME first
#endif

static inline __attribute__((always_inline)) void inlined_part(void)
{
    TRAP();
}

static FRAME void local_function(void)
{
    inlined_part();
}

FRAME void NAME(void)
{
    local_function();
    STAY();
}

void plugin_run(void)
{
    NAME();
    unsetenv("PLUGIN");
    STAY();
}

void __plugin_run(void) __attribute__((alias("plugin_run")));
void plugin_run_again(void) __attribute__((alias("plugin_run")));
