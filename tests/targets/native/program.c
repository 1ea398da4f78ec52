/* Runs each scene or plugin that its arguments name, and traps where a test is to look at it. */
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "trap.h"

enum {
    HANDLER_STACK_SIZE = 64 << 10,
    RECURSION_DEPTH = 5000,
};

void without_cfi(void (*callback)(void));
void with_empty_cfi(void (*callback)(void));
void with_wrong_cfi(void (*callback)(void));
void with_cfi_expression(void (*callback)(void));
void with_false_caller(void);
extern const char generated_code[], generated_code_end[];

static volatile size_t odd_size = 100;

static inline __attribute__((always_inline)) void inlined(int call_line)
{
    TRAP_WITH(__LINE__, call_line);
}

FRAME void leaf(void)
{
    inlined(__LINE__);
}

FRAME void middle(void)
{
    volatile char room[200];
    room[0] = 0;
    leaf();
    room[1] = room[0];
}

FRAME void variable_frame(void)
{
    volatile char *room = alloca(odd_size);
    room[0] = 0;
    leaf();
    room[1] = 0;
}

FRAME void nothing(void)
{
    STAY();
}

FRAME int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* The vDSO reads most clocks again if the kernel ticks meanwhile. Stepped under emulation, it would
 * hardly ever finish. */
#if defined(__aarch64__)
#define STEPPED_CLOCK CLOCK_PROCESS_CPUTIME_ID
#else
#define STEPPED_CLOCK CLOCK_MONOTONIC
#endif

FRAME void library_calls(void)
{
    int numbers[] = {3, 1, 2};
    struct timespec now;
    char text[32];
    TRAP();
    clock_gettime(STEPPED_CLOCK, &now);
    qsort(numbers, 3, sizeof(*numbers), compare);
    snprintf(text, sizeof(text), "%d", numbers[0]);
    TRAP();
}

FRAME void assembly(void)
{
    TRAP();
    without_cfi(nothing);
    with_empty_cfi(nothing);
    with_wrong_cfi(nothing);
    with_cfi_expression(nothing);
    TRAP();
}

FRAME void handler(int number)
{
    (void)number;
    leaf();
    STAY();
}

FRAME void interrupted(void)
{
    stack_t stack = {.ss_sp = malloc(HANDLER_STACK_SIZE), .ss_size = HANDLER_STACK_SIZE};
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    sigaltstack(&stack, NULL);
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    STAY();
}

FRAME void *thread_main(void *argument)
{
    middle();
    return argument;
}

FRAME void in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, thread_main, NULL);
    pthread_join(thread, NULL);
}

FRAME void through_generated_code(void)
{
    size_t size = (size_t)(generated_code_end - generated_code);
    void *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, generated_code, size);
    mprotect(code, size, PROT_READ | PROT_EXEC);
    ((void (*)(void (*)(void)))code)(leaf);
    STAY();
}

FRAME void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        leaf();
    STAY();
}

FRAME void deep(void)
{
    recurse(RECURSION_DEPTH);
    STAY();
}

#ifndef STATIC
FRAME void run_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    ((void (*)(void))dlsym(plugin, "plugin_run"))();
    dlclose(plugin);
}
#endif

static const struct {
    const char *name;
    void (*run)(void);
} scenes[] = {
    {"chain", middle},
    {"variable_frame", variable_frame},
    {"library_calls", library_calls},
    {"assembly", assembly},
    {"signal", interrupted},
    {"thread", in_thread},
    {"generated_code", through_generated_code},
    {"false_caller", with_false_caller},
    {"deep", deep},
};

FRAME int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++) {
        for (size_t j = 0; j < sizeof(scenes) / sizeof(*scenes); j++)
            if (strcmp(arguments[i], scenes[j].name) == 0)
                scenes[j].run();
#ifndef STATIC
        if (arguments[i][0] == '/')
            run_plugin(arguments[i]);
#endif
    }
    return 0;
}
