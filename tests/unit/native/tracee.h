/* Runs a fixture under ptrace, and unwinds it where it traps. */
#pragma once

#include "fixture.h"
#include "native/unwind/unwind.h"

struct tracee {
    pid_t pid;
    pid_t stopped; /* the thread that is at a trap */
    struct observer observer;
    struct pv_registers registers;
    struct pv_stack_copy stack; /* reads the live memory, unless a test changes it */
    struct pv_unwound unwound;
    struct pv_text text;
};

/* Runs it to its first trap. */
void tracee_start(struct tracee *tracee, const char *const *arguments);
#define TRACEE_START(tracee, ...) tracee_start(tracee, (const char *[]){__VA_ARGS__, NULL})

void tracee_run_to_trap(struct tracee *tracee);

/* Runs one instruction. False if that was a trap. */
bool tracee_step(struct tracee *tracee);

/* Unwinds, and gives the symbols leaf first, each with a space after it; `?` has no name. */
const char *tracee_unwind(struct tracee *tracee);

void tracee_kill(struct tracee *tracee);
void tracee_release(struct tracee *tracee);

/* Checks that the stack reaches the root, and starts with `frames`. */
void assert_whole_stack(struct tracee *tracee, const char *frames);
