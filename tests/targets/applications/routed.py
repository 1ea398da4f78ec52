"""One small shop in each framework. Only route N calls `page_N`, and logs what it was asked.

Usage: routed.py uvicorn|aiohttp|gevent FRAMEWORK DESCRIPTOR, or routed.py celery.
gunicorn takes `routed:FRAMEWORK()`.
"""

import asyncio
import contextlib
import importlib.util
import os
import socket
import sys

from labelled import burn, page

ROUTES = range(6)
WORK = 0.0005
urlpatterns = []


def work(number, request, seconds=WORK):
    """`request` is in the framework's own words."""
    with open(os.environ["LOG"], "a") as log:
        log.write(f"page_{number} {request}\n")
    with span_of(number):
        page(number)(burn, seconds)
    return "done"


def span_of(number):
    if not tracer:
        return contextlib.nullcontext()
    parent = trace.NonRecordingSpan(
        trace.SpanContext((number + 1) << 100, 1, True, trace.TraceFlags(trace.TraceFlags.SAMPLED))
    )
    return tracer.start_as_current_span(f"span {number}", trace.set_span_in_context(parent))


tracer = None
if importlib.util.find_spec("opentelemetry"):
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider

    tracer = TracerProvider().get_tracer(__name__)


def set_up_django(has_loop):
    from django.conf import settings
    from django.http import HttpResponse
    from django.urls import include, path

    def plain(request, number, item):
        return HttpResponse(work(number, f"{request.method} /{request.resolver_match.route}"))

    async def awaited(request, number, item):
        await asyncio.sleep(0)
        return plain(request, number, item)

    middleware = ["django.middleware.common.CommonMiddleware"]
    settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], MIDDLEWARE=middleware)
    routes = [
        path(f"{n}/<int:item>", awaited if has_loop and n % 2 else plain, {"number": n})
        for n in ROUTES
    ]
    urlpatterns.append(path("shop/", include(routes)))


def django():
    from django.core.wsgi import get_wsgi_application

    set_up_django(has_loop=False)
    return get_wsgi_application()


def django_asgi():
    from django.core.asgi import get_asgi_application

    set_up_django(has_loop=True)
    return get_asgi_application()


def flask():
    from flask import Blueprint, Flask, request

    def view(number, item):
        return work(number, f"{request.method} {request.url_rule.rule}")

    shop = Blueprint("shop", __name__)
    for n in ROUTES:
        shop.add_url_rule(f"/{n}/<int:item>", str(n), view, defaults={"number": n}, methods=METHODS)
    application = Flask(__name__)
    application.register_blueprint(shop, url_prefix="/shop")
    return application


METHODS = ["GET", "POST"]


def endpoint_for(number):
    """A third each run in AnyIO's threads, on the loop, and in child tasks."""
    from starlette.requests import Request
    from starlette.responses import PlainTextResponse

    def plain(request: Request):
        return PlainTextResponse(work(number, f"{request.method} /shop/{number}/{{item}}"))

    async def awaited(request: Request):
        await asyncio.sleep(0)
        return plain(request)

    async def gathered(request: Request):
        return (await asyncio.gather(awaited(request)))[0]

    return [plain, awaited, gathered][number % 3]


def fastapi():
    from fastapi import APIRouter, FastAPI

    shop = APIRouter()
    for n in ROUTES:
        shop.add_api_route(f"/{n}/{{item}}", endpoint_for(n), methods=METHODS)
    application = FastAPI()
    application.include_router(shop, prefix="/shop")

    @application.middleware("http")
    async def in_another_task(request, call_next):
        return await call_next(request)

    return application


def starlette():
    from starlette.applications import Starlette
    from starlette.routing import Mount, Route

    routes = [Route(f"/{n}/{{item}}", endpoint_for(n), methods=METHODS) for n in ROUTES]
    return Starlette(routes=[Mount("/shop", routes=routes)])


def aiohttp():
    from aiohttp import web

    async def handle(request):
        number = int(request.path.split("/")[2])
        told = f"{request.method} {request.match_info.route.resource.canonical}"
        await asyncio.sleep(0)
        if number % 2:
            return web.Response(text=await asyncio.to_thread(work, number, told))
        return web.Response(text=work(number, told))

    application = web.Application()
    application.add_routes([web.route("*", f"/shop/{n}/{{item}}", handle) for n in ROUTES])
    return application


def run_celery():
    from celery import Celery

    def run(self, number):
        work(number, self.name, 10 * WORK)

    application = Celery(broker="memory://")
    application.conf.worker_prefetch_multiplier = 0
    tasks = [application.task(run, name=f"shop.task_{n}", bind=True) for n in ROUTES]
    for index in range(3000):
        tasks[index % len(tasks)].delay(index % len(tasks))
    application.worker_main(["--quiet", "worker", "--concurrency=1", "--loglevel=error"])


def serve(server, framework, descriptor):
    application = globals()[framework]()
    listener = socket.socket(fileno=int(descriptor))
    listener.setblocking(False)
    if server == "uvicorn":
        import uvicorn

        uvicorn.Server(uvicorn.Config(application, log_level="error")).run([listener])
    elif server == "aiohttp":
        from aiohttp import web

        web.run_app(application, sock=listener, print=None, access_log=None)
    else:
        import gevent.socket
        from gevent.pywsgi import WSGIServer

        listener = gevent.socket.socket(fileno=listener.detach())
        WSGIServer(listener, application, log=None).serve_forever()


if __name__ == "__main__":
    run_celery() if sys.argv[1] == "celery" else serve(*sys.argv[1:])
