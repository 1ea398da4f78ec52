/* Names the application that a Python process runs: "train.py", "http.server" for a module, or a
 * server with its app, as in "gunicorn: shop.wsgi:application".
 *
 * A command line may hold secrets. So a word is taken only where it is sure to be one of those
 * names, and in doubt the name is left out. */
#pragma once

#include "base/cursor.h"
#include "target/process.h"

/* Replaces `name`, which stays empty if nothing is known. A worker process, such as one of
 * multiprocessing's, takes its parent's name. */
void pv_application_of(struct pv_process *process, struct pv_text *name);

/* How far a process's own command line names it. */
enum pv_application_kind {
    PV_APPLICATION_OWN,     /* `name` is final */
    PV_APPLICATION_WORKER,  /* a worker: use its parent's name */
    PV_APPLICATION_RETITLED /* no Python command line: if it is a fork, use its parent's */
};

/* `words` is the text of /proc/PID/cmdline. */
enum pv_application_kind pv_application_parse(struct pv_cursor words, struct pv_text *name);

/* Whether a program has a name such as python3.13t. */
bool pv_application_is_python(const char *path);
