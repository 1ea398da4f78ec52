#include "runtime/cpython/waits/roles.h"

/* The first row that fits counts. */
static const struct {
    const char *file;     /* the end of its path */
    const char *function; /* without its class, as before 3.11; NULL for any */
    const char *variable; /* that it has, where the name is not enough */
    enum pv_role role;
} roles[] = {
    {"/threading.py", "wait", "saved_state", PV_ROLE_CONDITION_WAIT},
    {"/threading.py", "__enter__", NULL, PV_ROLE_CONDITION_LOCK},
    {"/threading.py", "_acquire_restore", NULL, PV_ROLE_CONDITION_LOCK},
    {"/threading.py", "wait_for", NULL, PV_ROLE_WAIT_FOR},
    {"/threading.py", "join", NULL, PV_ROLE_JOIN},
    {"/threading.py", "_wait_for_tstate_lock", NULL, PV_ROLE_JOIN},
    {"/threading.py", "_shutdown", NULL, PV_ROLE_SHUTDOWN},
    {"/threading.py", "__exit__", NULL, PV_ROLE_LOCK_EXIT},
    {"/threading.py", NULL, NULL, PV_ROLE_THREADING},
    {"/multiprocessing/synchronize.py", "__exit__", NULL, PV_ROLE_LOCK_EXIT},
    {"/multiprocessing/queues.py", NULL, NULL, PV_ROLE_PROCESS_QUEUE},
    {"/multiprocessing/popen_fork.py", "_launch", NULL, PV_ROLE_PROCESS_FORK},
    {"/multiprocessing/forkserver.py", "main", NULL, PV_ROLE_PROCESS_FORK},
    {"/contextlib.py", "__exit__", NULL, PV_ROLE_GENERATOR_EXIT},
    {"/concurrent/futures/_base.py", "result", NULL, PV_ROLE_FUTURE_WAIT},
    {"/concurrent/futures/_base.py", "exception", NULL, PV_ROLE_FUTURE_WAIT},
    {"/concurrent/futures/thread.py", "run", NULL, PV_ROLE_FUTURE_WORK},
    {"/concurrent/futures/process.py", "_process_worker", NULL, PV_ROLE_PROCESS_WORK},
    {"<frozen importlib._bootstrap>", "acquire", NULL, PV_ROLE_MODULE_LOCK},
    {"/logging/__init__.py", NULL, NULL, PV_ROLE_LOGGING},
};

enum {
    VARIABLE_LIMIT = 16
};

int pv_role_variable(struct pv_heap *heap, pv_address code, const char *wanted)
{
    struct pv_python_items names;
    if (!pv_heap_tuple(heap, pv_heap_word(heap, code + heap->layout->variables.names), &names))
        return -1;
    for (int i = 0; i < VARIABLE_LIMIT; i++) {
        PV_AUTO(pv_text) name = {0};
        if (pv_python_read_name(&heap->python, pv_heap_item(heap, &names, (uint64_t)i), &name) &&
            strcmp(pv_text_string(&name), wanted) == 0)
            return i;
    }
    return -1;
}

enum pv_role pv_role_of(struct pv_heap *heap, pv_address code)
{
    const struct pv_python *python = &heap->python;
    PV_AUTO(pv_text) file = {0};
    PV_AUTO(pv_text) name = {0};
    /* In an archive, a path may be relative. */
    pv_text_add(&file, "/");
    if (!pv_python_read_name(python, pv_heap_word(heap, code + python->layout.code.filename),
                             &file) ||
        !pv_python_read_name(python, pv_heap_word(heap, code + python->layout.code.name), &name))
        return PV_ROLE_NONE;
    const char *dot = strrchr(pv_text_string(&name), '.');
    const char *function = dot ? dot + 1 : pv_text_string(&name);
    for (size_t i = 0; i < PV_COUNT(roles); i++) {
        struct pv_cursor path = pv_cursor_over(pv_text_string(&file), pv_text_length(&file));
        if (pv_cursor_literal_at_end(&path, roles[i].file) &&
            (!roles[i].function || strcmp(function, roles[i].function) == 0) &&
            (!roles[i].variable || pv_role_variable(heap, code, roles[i].variable) >= 0))
            return roles[i].role;
    }
    return PV_ROLE_NONE;
}
