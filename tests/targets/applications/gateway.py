"""An aiohttp server on uvloop, with tasks and a thread pool. Usage: gateway.py LISTENING_FD"""

import asyncio
import hashlib
import json
import os
import socket
import sys
import zlib

import uvloop
from aiohttp import web


async def work(number):
    await asyncio.sleep(0)
    return [{"id": i, "score": i * number % 97, "tags": sorted(str(i * number))} for i in range(60)]


def seal(text):
    return hashlib.sha256(zlib.compress(text.encode())).hexdigest()


async def answer(request):
    number = int(request.match_info["number"])
    parts = await asyncio.gather(*(asyncio.wait_for(work(number + i), 60) for i in range(5)))
    digest = await asyncio.to_thread(seal, json.dumps(parts))
    return web.Response(text=digest, headers={"Worker": str(os.getpid())})


uvloop.install()
application = web.Application()
application.router.add_get("/{number}", answer)
web.run_app(application, sock=socket.socket(fileno=int(sys.argv[1])), print=None)
