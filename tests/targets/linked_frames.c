/* Makes frames and links them into a thread, as compiled code does. Build it against the headers of
 * the Python that loads it. With EXTENDED, from 3.11, the frames lie as Nuitka's do. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <pthread.h>

#if PY_VERSION_HEX >= 0x030b0000
#include <internal/pycore_frame.h>
#endif
#if PY_VERSION_HEX >= 0x030e0000
#include <internal/pycore_interpframe.h>
#endif

#if PY_VERSION_HEX >= 0x030d0000
#define TOP_FRAME(state) (state)->current_frame
#else
#define TOP_FRAME(state) (state)->cframe->current_frame
#endif

/* Other threads are to see each store in its turn. */
#define IN_TURN(store) (store), __atomic_thread_fence(__ATOMIC_SEQ_CST)

struct function {
    PyFrameObject object;
#if PY_VERSION_HEX >= 0x030b0000
    void *generator;
    int state;
    _PyInterpreterFrame frame;
#endif
    PyFrameObject *plain;
};

/* It is defined at `first_line`, and is at `line` whenever it calls. */
struct function *make_function(const char *name, int first_line, int line)
{
    struct function *function = calloc(1, sizeof(*function));
    PyCodeObject *code = PyCode_NewEmpty("compiled.py", name, first_line);
    function->plain = PyFrame_New(PyThreadState_Get(), code, PyDict_New(), NULL);
    function->plain->f_lineno = function->object.f_lineno = line;
#if PY_VERSION_HEX >= 0x030b0000
    function->frame = *function->plain->f_frame;
    function->frame.frame_obj = &function->object;
    function->frame.owner = FRAME_OWNED_BY_GENERATOR;
#endif
    /* What the allocator left there. */
#if PY_MINOR_VERSION == 11
    function->frame.is_entry = true;
#elif PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
    function->frame.tlbc_index = 12345;
#endif
    return function;
}

#if PY_VERSION_HEX >= 0x030b0000
void call_through(struct function *function, PyObject *callee)
{
    PyThreadState *state = PyThreadState_Get();
    _PyInterpreterFrame *frame = EXTENDED ? &function->frame : function->plain->f_frame;
    IN_TURN(frame->previous = TOP_FRAME(state));
    IN_TURN(TOP_FRAME(state) = frame);
    IN_TURN(function->state = FRAME_EXECUTING);
    Py_DecRef(PyObject_CallObject(callee, NULL));
    IN_TURN(TOP_FRAME(state) = frame->previous);
    IN_TURN(function->state = FRAME_SUSPENDED);
    if (EXTENDED)
        frame->previous = NULL;
}
#else
#if PY_VERSION_HEX >= 0x030a0000
#define MARK(frame, runs) (frame)->f_state = (runs) ? FRAME_EXECUTING : FRAME_SUSPENDED
#else
#define MARK(frame, runs) (frame)->f_executing = (runs)
#endif
void call_through(struct function *function, PyObject *callee)
{
    PyThreadState *state = PyThreadState_Get();
    PyFrameObject *frame = function->plain;
    IN_TURN(frame->f_back = state->frame);
    IN_TURN(state->frame = frame);
    IN_TURN(MARK(frame, 1));
    Py_DecRef(PyObject_CallObject(callee, NULL));
    IN_TURN(state->frame = frame->f_back);
    IN_TURN(MARK(frame, 0));
    frame->f_back = NULL;
}
#endif

static void *run_program(void *callee)
{
    PyGILState_Ensure();
    call_through(make_function("compiled_root", 1, 3), callee);
    return NULL;
}

/* Calls it on a new thread, whose first frame is a compiled one. */
void start_program(PyObject *callee)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run_program, callee);
}
