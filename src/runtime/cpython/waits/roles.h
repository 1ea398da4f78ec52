/* Knows the functions of the standard library in which a thread waits, or holds something. */
#pragma once

#include "runtime/cpython/objects/heap.h"

enum pv_role {
    PV_ROLE_NONE,
    PV_ROLE_CONDITION_WAIT, /* has let go of the condition's lock */
    PV_ROLE_CONDITION_LOCK, /* takes it */
    PV_ROLE_WAIT_FOR,
    PV_ROLE_JOIN,
    PV_ROLE_SHUTDOWN, /* joins all threads */
    PV_ROLE_LOCK_EXIT,
    PV_ROLE_THREADING, /* the rest of that module */
    PV_ROLE_GENERATOR_EXIT,
    PV_ROLE_FUTURE_WAIT,
    PV_ROLE_FUTURE_WORK,
    PV_ROLE_MODULE_LOCK,
    PV_ROLE_LOGGING,
    PV_ROLE_PROCESS_QUEUE,
    PV_ROLE_PROCESS_FORK, /* whose child forgets which of multiprocessing's locks it has */
    PV_ROLE_PROCESS_WORK,
};

/* The slot of one of a code object's first variables, or -1. */
int pv_role_variable(struct pv_heap *heap, pv_address code, const char *wanted);

/* Of a code object. */
enum pv_role pv_role_of(struct pv_heap *heap, pv_address code);
