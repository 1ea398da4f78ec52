from collections.abc import Iterable

from fuzz.seeds import with_commands

CHAINS = b"""\
# ========
# captured on    : then
a worker 100/101 [001] 25.133039:   10101010 cpu-clock:ppp:
\tffffffff81000010 read+0x1 ([kernel.kallsyms])
\t          1f0e09 K::f(int)+0xd9 (/lib/libz.so (deleted))
  z.c:12
\t            7f10 py::main:/srv/app.py+0x6 (/tmp/perf-100.map)
\t               0 [unknown] ([unknown])

app 100/100 [000] 26.000000001:   10101010 cpu-clock:ppp:
\t            1234 [unknown] (/bin/app)

app 100/100 [000] 26.1: sched:sched_switch: prev_comm=app
"""
LEAVES = b"""\
       app 100 25.1:   3 cpu_core/cycles/u:      55621a3a5e09 free+0xd9 (/bin/app)
       :-1  -1 25.9: 900 cpu_atom/cycles/u:      55621a3a5e09 e (inlined)
       app 100 26.2: PERF_RECORD_EXIT(100:100):(1:1)
"""


def make() -> Iterable[bytes]:
    yield from with_commands(CHAINS, LEAVES)
    yield from with_commands(CHAINS, LEAVES, choice=1)
