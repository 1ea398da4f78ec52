#include "runtime/cpython/threads/thread_names.h"

#include "base/clock.h"
#include "runtime/cpython/objects/dicts.h"
#include "runtime/cpython/objects/objects.h"

/* Searching sys.modules for a module that was never imported gets this small a share of time. */
enum {
    SEARCH_SPACING = 200
};

/* A new thread is the best sign that `threading` has been imported since the last search. */
static void find_active(struct pv_thread_names *names, const struct pv_python *python,
                        pv_address interpreter, bool is_new)
{
    int64_t now = pv_clock_now();
    bool is_due = now >= names->next_search;
    if (interpreter == names->interpreter &&
        (names->active || !(is_due || (is_new && names->may_search_early))))
        return;
    names->interpreter = interpreter;
    names->active = pv_python_global(python, interpreter, "threading", "_active");
    names->next_search = now + (pv_clock_now() - now) * SEARCH_SPACING;
    names->may_search_early = is_due;
}

bool pv_thread_names_read(struct pv_thread_names *names, const struct pv_python *python,
                          pv_address interpreter, uint64_t pthread, bool is_new,
                          struct pv_text *name)
{
    find_active(names, python, interpreter, is_new);
    pv_address thread = names->active ? pv_python_dict_integer(python, names->active, pthread) : 0;
    if (!thread)
        return false;
    pv_address object = pv_python_attribute(python, thread, "_name")
                            ?: pv_python_attribute(python, thread, "_Thread__name");
    return object && pv_python_type_is(python, object, "str") &&
           pv_python_read_name(python, object, name);
}
