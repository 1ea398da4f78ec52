/* No package has a CPython built on musl. This stands in for one: on musl's own loader and threads,
 * it lays out what CPython 3.9 does, by that version's headers, for a thread inside `on_musl`. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>

_PyRuntimeState _PyRuntime;
PyTypeObject PyDict_Type = {.tp_name = "dict"};
PyTypeObject PyCode_Type = {.tp_name = "code"};

const char *Py_GetVersion(void)
{
    static char text[250];
    snprintf(text, sizeof(text), "%s (main) [musl]", PY_VERSION);
    return text;
}

static void *run(void *unused)
{
    static struct {
        PyASCIIObject header;
        char text[8];
    } name = {{.length = 7, .state = {.kind = 1, .compact = 1, .ascii = 1}}, "on_musl"};
    static PyBytesObject lines;
    static PyObject modules = {.ob_type = &PyDict_Type};
    static PyCodeObject code = {.ob_base = {.ob_refcnt = 1, .ob_type = &PyCode_Type},
                                .co_firstlineno = 7};
    static PyFrameObject frame = {.f_code = &code};
    static PyInterpreterState interpreter = {.modules = &modules};
    static PyThreadState state = {.interp = &interpreter, .frame = &frame};
    code.co_name = code.co_filename = (PyObject *)&name;
    code.co_lnotab = (PyObject *)&lines;
    state.thread_id = (unsigned long)pthread_self();
    interpreter.tstate_head = &state;
    _PyRuntime.interpreters.head = _PyRuntime.interpreters.main = &interpreter;
    _PyRuntime.gilstate.autoInterpreterState = &interpreter;

    PyFrameObject *volatile running = &frame;
    printf("{\"tid\": %d, \"version\": \"%s\"}\n", gettid(), Py_GetVersion());
    fflush(stdout);
    while (running)
        pause();
    return unused;
}

static void *wait_on(void *condition)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_cond_wait(condition, &mutex);
    return NULL;
}

/* With an argument, two threads wait for the GIL and one for something else. */
int main(int count, char **arguments)
{
    (void)arguments;
    static pthread_cond_t other;
    pthread_cond_t *conditions[] = {&_PyRuntime.ceval.gil.cond, &_PyRuntime.ceval.gil.cond, &other};
    pthread_t thread;
    for (int i = 0; count > 1 && i < 3; i++)
        pthread_create(&thread, NULL, wait_on, conditions[i]);
    return pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL);
}
