#include "runtime/cpython/labels/frameworks.h"

// clang-format off
static const struct pv_package
    aiohttp = {"aiohttp", "aiohttp", "3.8", "4"},
    celery = {"Celery", "celery", "5", "6"},
    django = {"Django", "django", "3.2", "7"},
    fastapi = {"FastAPI", "fastapi", "0.92", "0.136"},
    flask = {"Flask", "flask", "2", "4"},
    pytest = {"pytest", "_pytest", "7", "10"},
    starlette = {"Starlette", "starlette", "0.26", "2"};

#define WSGI(environ)                                                                              \
    [PV_LABEL_NAME] = environ " [REQUEST_METHOD]",                                                 \
    [PV_LABEL_PATH_PREFIX] = environ " [SCRIPT_NAME]",                                             \
    [PV_LABEL_PATH] = environ " [PATH_INFO]"

/* A WebSocket has no method. A task's name has its serial number. */
#define ASGI(scope)                                                                                \
    [PV_LABEL_NAME] = scope " [method]/[type]",                                                    \
    [PV_LABEL_PATH_PREFIX] = scope " [root_path]",                                                 \
    [PV_LABEL_PATH] = scope " [path]",                                                             \
    [PV_LABEL_TOKEN] = "@ %2"

// NOLINTBEGIN(bugprone-suspicious-missing-comma): the macros join strings
const struct pv_framework pv_frameworks[] = {
    /* Servers. */
    {"/gunicorn/workers/", "handle_request", .is_outermost = true, .is_wsgi = true,
     .queries = {WSGI("environ"), [PV_LABEL_TOKEN] = "request_start"}},
    {"/gevent/pywsgi.py", "run_application", .is_outermost = true, .is_wsgi = true,
     .queries = {WSGI("self .environ"), [PV_LABEL_TOKEN] = "self .time_start"}},
    /* The client's port will do unless its connection is kept alive. */
    {"/wsgiref/handlers.py", "run", .is_outermost = true, .is_wsgi = true, .may_recur = true,
     .queries = {WSGI("self .environ"),
                 [PV_LABEL_TOKEN] = "self .request_handler .client_address [1]",
                 [PV_LABEL_SECOND_TOKEN] = "self .request_handler .close_connection"}},
    {"/uvicorn/protocols/http/", "run_asgi", .is_outermost = true, .has_own_task = true,
     .queries = {ASGI("self .scope")}},
    {"/aiohttp/web_protocol.py", "_handle_request", .package = &aiohttp, .is_outermost = true,
     .queries = {[PV_LABEL_NAME] = "request ._method",
                 [PV_LABEL_PATH] = "request ._rel_url :_path | request ._rel_url :_val [2]",
                 [PV_LABEL_ROUTE] = "request ._match_info :_route/._route ._resource "
                                    "._formatter/._path/._prefix",
                 [PV_LABEL_TOKEN] = "self :_task_handler %2",
                 [PV_LABEL_SECOND_TOKEN] = "self :_request_count"}},

    /* Routers. */
    {"/django/core/handlers/wsgi.py", "__call__", .package = &django, .is_wsgi = true,
     .queries = {WSGI("environ"),
                 [PV_LABEL_ROUTE_PREFIX] = "environ [SCRIPT_NAME]",
                 [PV_LABEL_ROUTE] = "request .resolver_match .route"}},
    {"/django/core/handlers/base.py", "get_response_async", .package = &django,
     .queries = {[PV_LABEL_ROUTE_PREFIX] = "request .scope [root_path]",
                 [PV_LABEL_ROUTE] = "request .resolver_match .route"}},
    {"/flask/app.py", "wsgi_app", .package = &flask, .is_wsgi = true,
     .queries = {WSGI("environ"),
                 [PV_LABEL_ROUTE_PREFIX] = "environ [SCRIPT_NAME]",
                 [PV_LABEL_ROUTE] = "ctx .request .url_rule .rule"}},
    {"/fastapi/applications.py", "__call__", .package = &fastapi, .has_own_task = true,
     .queries = {ASGI("scope"),
                 [PV_LABEL_ROUTE_PREFIX] = "scope [root_path]",
                 [PV_LABEL_ROUTE] = "scope [route] .path"}},
    /* A Mount has a path too, but no endpoint. */
    {"/starlette/routing.py", "handle", .package = &starlette,
     .queries = {[PV_LABEL_ROUTE_PREFIX] = "scope [root_path]",
                 [PV_LABEL_ROUTE] = "self ?endpoint .path"}},

    /* Work that has a name. */
    {"/celery/app/trace.py", "trace_task", .package = &celery, .is_outermost = true,
     .queries = {[PV_LABEL_NAME] = "name", [PV_LABEL_TOKEN] = "time_start"}},
    {"/_pytest/runner.py", "pytest_runtest_protocol", .package = &pytest, .is_outermost = true,
     .module = "_pytest.runner", .has_unique_name = true,
     .queries = {[PV_LABEL_NAME] = "item :_nodeid"}},

    /* Executors. asyncio's wrap_future() adds a callback that completes its own future. */
    {"/concurrent/futures/thread.py", "run",
     .queries = {[PV_LABEL_FUTURE] = "self .future ._done_callbacks [0] <function> ^destination | "
                                     "self .future ._done_callbacks [1] <function> ^destination"}},
    {"/anyio/_backends/_asyncio.py", "run", .queries = {[PV_LABEL_FUTURE] = "future"}},

    /* Any application, under any server. */
    {.arguments = {"environ", "start_response"}, .is_wsgi = true, .queries = {WSGI("environ")}},
    {.arguments = {"env", "start_response"}, .is_wsgi = true, .queries = {WSGI("env")}},
    {.arguments = {"scope", "receive", "send"}, .has_own_task = true, .queries = {ASGI("scope")}},
    {0},
};
// NOLINTEND(bugprone-suspicious-missing-comma)

const struct pv_asyncio_queries pv_asyncio_queries = {
    .callbacks = {"@ #1", "@ #3 [0] [0]", "@ #3 [1] [0]"},
    .awaiter = "@ <builtin_function_or_method> #1 | "   /* a task's own wake-up, */
               "@ <TaskWakeupMethWrapper> #0 | "        /* and the same before 3.10 */
               "@ <function> ^outer/^waiter | "         /* gather(), shield() and wait() */
               "@ <function> ^self .cancel_scope ._host_task/:_host_task | " /* AnyIO's groups */
               "@ <method> #1 ._parent_task | "         /* a TaskGroup */
               "@ <functools.partial> #1 [0]",          /* wait_for() before 3.12 */
    .generator = "@ <coroutine>/<generator> | "
                 "@ <coroutine_wrapper>/<async_generator_asend>/<async_generator_athrow> #0",
};

/* A span that is not recorded is of another class, and has no name. */
const struct pv_tracing_queries pv_tracing_queries = {
    .package = {"OpenTelemetry's SDK", "opentelemetry.sdk.version", "1", "2"},
    .module = "opentelemetry.sdk.trace", .class = "_Span",
    .variable = "current_context",
    .span = "@ [current-span-*] <_Span>",
    .span_fields = {"@ ._context [0]", "@ ._context [1]", "@ ._name"},
};
// clang-format on
