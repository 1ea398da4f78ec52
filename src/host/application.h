/* Names the application that a Python process runs: "train.py", "http.server" for a module, or a
 * server with its app, as in "gunicorn: shop.wsgi:application".
 *
 * A command line may hold secrets. So a word is taken only where it is sure to be one of those
 * names, and in doubt the name is left out. */
#pragma once

#include "base/cursor.h"
#include "target/process.h"

/* Sets `name`, perhaps to nothing. A worker that does not tell is named after its parent. */
void pv_application_of(struct pv_process *process, struct pv_text *name);

/* What a command line alone tells. Each of its words ends with a NUL. */
enum pv_application_kind {
    PV_APPLICATION_OWN,     /* `name` is all there is to know */
    PV_APPLICATION_WORKER,  /* its parent knows better */
    PV_APPLICATION_RETITLED /* if it is a fork, its parent may know */
};

enum pv_application_kind pv_application_parse(struct pv_cursor words, struct pv_text *name);

/* Whether a program has a name such as python3.13t. */
bool pv_application_is_python(const char *path);
