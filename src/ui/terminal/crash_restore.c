#include "ui/terminal/crash_restore.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>

#include "base/scope.h"
#include "base/watched/watched.h"

/* SIGINT, SIGQUIT, SIGTERM and SIGHUP end the run in good order instead. */
static const int fatal_signals[] = {SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,  SIGILL, SIGSYS,
                                    SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGTRAP};

/* A signal handler can be passed nothing. */
static struct {
    volatile sig_atomic_t is_armed;
    bool is_installed;
    struct termios modes;
    char exit_sequence[256];
} plan;

static void put_back(void)
{
    if (plan.is_armed && write(STDOUT_FILENO, plan.exit_sequence, strlen(plan.exit_sequence)) >= 0)
        tcsetattr(STDOUT_FILENO, TCSANOW, &plan.modes);
}

static void put_back_and_die(int number)
{
    put_back();
    pv_watched_raise(number);
}

static void install(void)
{
    struct sigaction action = {.sa_handler = put_back_and_die, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < PV_COUNT(fatal_signals); i++) {
        struct sigaction old;
        if (sigaction(fatal_signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(fatal_signals[i], &action, NULL);
    }
    plan.is_installed = atexit(put_back) == 0 && at_quick_exit(put_back) == 0;
}

void pv_crash_restore_arm(const char *exit_sequence)
{
    if (!plan.is_installed)
        install();
    snprintf(plan.exit_sequence, sizeof(plan.exit_sequence), "%s", exit_sequence);
    plan.is_armed = tcgetattr(STDOUT_FILENO, &plan.modes) == 0;
}

void pv_crash_restore_disarm(void)
{
    plan.is_armed = false;
}
