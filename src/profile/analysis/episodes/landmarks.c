#include "profile/analysis/episodes/landmarks.h"

#include "profile/view/known_function.h"

/* The first match counts. */
static const struct {
    struct pv_known_function function;
    enum pv_landmark landmark;
} known[] = {
    {{"threading.py", "_bootstrap"}, PV_LANDMARK_THREAD_START},
    {{"threading.py", "__bootstrap"}, PV_LANDMARK_THREAD_START},

    {{"asyncio/events.py", "_run"}, PV_LANDMARK_DISPATCH},
    {{NULL, "_run_once"}, PV_LANDMARK_ITERATION},
    /* uvloop has no frames of its own, so it is known by those that start it. */
    {{"asyncio/runners.py", "run"}, PV_LANDMARK_RUNNER},
    {{"asyncio/runners.py", "_cancel_all_tasks"}, PV_LANDMARK_RUNNER},
    {{"uvloop/__init__.py", "run"}, PV_LANDMARK_RUNNER},
    {{"uvloop/__init__.py", "_cancel_all_tasks"}, PV_LANDMARK_RUNNER},
    {{"aiohttp/web.py", "run_app"}, PV_LANDMARK_RUNNER},
    {{"aiohttp/web.py", "_cancel_tasks"}, PV_LANDMARK_RUNNER},
    {{"trio/_core/_run.py", "unrolled_run"}, PV_LANDMARK_RUNNER},
    {{NULL, "run_until_complete"}, PV_LANDMARK_SETUP},
    {{NULL, "run_forever"}, PV_LANDMARK_SETUP},
    {{"asyncio/base_events.py", NULL}, PV_LANDMARK_SETUP},
    {{"asyncio/events.py", NULL}, PV_LANDMARK_SETUP},
    {{"asyncio/runners.py", NULL}, PV_LANDMARK_SETUP},
    {{"uvloop/__init__.py", "new_event_loop"}, PV_LANDMARK_SETUP},
    {{"trio/_core/_run.py", NULL}, PV_LANDMARK_SETUP},
    {{"trio/_core/_io_epoll.py", NULL}, PV_LANDMARK_SETUP},

    {{"gevent/hub.py", "run"}, PV_LANDMARK_HUB},
    {{"gevent/threadpool.py", NULL}, PV_LANDMARK_POOL},
    {{"concurrent/futures/thread.py", "_worker"}, PV_LANDMARK_POOL},

    {{"gunicorn/workers/sync.py", "handle_request"}, PV_LANDMARK_HANDLER},
    {{"gunicorn/workers/gthread.py", "handle_request"}, PV_LANDMARK_HANDLER},
    {{"gunicorn/workers/base_async.py", "handle_request"}, PV_LANDMARK_HANDLER},
    {{"gevent/pywsgi.py", "run_application"}, PV_LANDMARK_HANDLER},
    {{"wsgiref/handlers.py", "run"}, PV_LANDMARK_HANDLER},
    {{"flask/app.py", "dispatch_request"}, PV_LANDMARK_HANDLER},
    {{"django/core/handlers/base.py", "_get_response"}, PV_LANDMARK_HANDLER},
    {{"fastapi/routing.py", "run_endpoint_function"}, PV_LANDMARK_HANDLER},
    {{"aiohttp/web_app.py", "_handle"}, PV_LANDMARK_HANDLER},
    {{"celery/app/trace.py", "trace_task"}, PV_LANDMARK_HANDLER},
    {{"_pytest/python.py", "pytest_pyfunc_call"}, PV_LANDMARK_HANDLER},

    {{"gevent/hub.py", "sleep"}, PV_LANDMARK_GREENLET},
    {{"gevent/baseserver.py", NULL}, PV_LANDMARK_GREENLET},
    {{"gevent/pywsgi.py", NULL}, PV_LANDMARK_GREENLET},

    {{"selectors.py", "select"}, PV_LANDMARK_IDLE},
    {{"socket.py", "accept"}, PV_LANDMARK_IDLE},
    {{"queue.py", "get"}, PV_LANDMARK_IDLE},
    {{"Queue.py", "get"}, PV_LANDMARK_IDLE},
    {{"multiprocessing/queues.py", "get"}, PV_LANDMARK_IDLE},

    {{"<frozen importlib._bootstrap>", NULL}, PV_LANDMARK_IMPORT},
    {{"<frozen importlib._bootstrap_external>", NULL}, PV_LANDMARK_IMPORT},
};

enum pv_landmark pv_landmark_of(const struct pv_profile *profile, const struct pv_frame *frame)
{
    for (size_t i = 0; i < PV_COUNT(known); i++)
        if (pv_known_function_is(known[i].function, profile, frame))
            return known[i].landmark;
    return PV_LANDMARK_NONE;
}
