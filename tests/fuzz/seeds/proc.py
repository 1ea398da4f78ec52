from collections.abc import Iterable

from fuzz.seeds import SEPARATOR

MAPS, THREAD, STATUS, NUMBERS, COMMAND, SOCKETS, CONTAINER, CGROUPS, KERNEL, FILE = range(10)
ID = "0123456789abcdef" * 4
STAT = "7 (a) b) S 1 7 7 0 -1 64 10 0 2 0" + " 1" * 40
SCHED = (
    "python (7, #threads: 1)\n--\nse.exec_start : 5.000001\nse.sum_exec_runtime : 0.629710\n"
    "se.nr_migrations : 0\nnr_switches : 1\nnr_voluntary_switches : 1\n"
)
LABELS = '{"io.kubernetes.pod.name":"web-\\u0031","io.kubernetes.cri.container-name":"app"}'
SLICE = f"0::/user.slice/user-1000.slice/libpod-{ID}.scope\n"
LOCKS = (
    "12 \nNSpid:\t12\t1\nflags:\t0100002\nmnt_id:\t3\nino:\t2\n1 0 0:9 / /\n3 1 0:9 / /a\n"
    "lock:\t1: POSIX  ADVISORY  WRITE 7 00:09:2 0 EOF\n"
    "lock:\t2: OFDLCK ADVISORY  READ -1 00:09:2 1 5\n"
)
COMMANDS = [
    "python3 -X dev -Wi --check-hash-based-pycs never -- a/__main__.py",
    "python3 -um gunicorn --reload -w 2 --bind=a shop.wsgi:app()",
    "python3.13t /bin/celery --app=tasks worker",
    "python -m loky.backend.x -c from~multiprocessing.spawn~import~spawn_main",
    "gunicorn:~worker~[shop:app]",
    "[celeryd:~node:MainProcess]~-active-~(-A~tasks~worker)",
]
TEXTS = [
    (MAPS, "1000-2000 r-xp 00001000 fe:01 12   /a b (deleted)\n3000-4000 rw-p 0 0:0 0 \n", ""),
    (MAPS, "1000-2000 r-xp 0 00:2a 12 /a\n5 1 0:42 / /a rw - fuse.sshfs a rw\n", ""),
    (THREAD, "0 0x3 0x7ffc 0x10 0x0 0x0 0x0 0x7ffc00 0x7f0000\n", STAT),
    (THREAD, "voluntary_ctxt_switches:\t5\nnonvoluntary_ctxt_switches:\t6\n", STAT),
    (THREAD, "1000 20 3\n", STAT.replace(" S ", " R ")),
    (THREAD, SCHED, STAT),
    (THREAD, "[<0>] do_wait+0x5d/0x130\n[<0>] fuse_read+0x1/0x2 [fuse]\n", STAT),
    (STATUS, "Uid:\t0\t0\t0\t1\nGid:\t1 1 1 1\nGroups:\t4 24\nCapPrm:\tff\nCapEff:\t06\n", ""),
    (NUMBERS, "12 34 56\n", ""),
    (SOCKETS, " sl\n 0: 0100007F:1F90 0100007F:0050 01 0:0 0:0 0 0 0 7 1\n", ""),
    (SOCKETS, "0000: 00000002 00000000 00010000 0001 01 7 /run/a.sock\n", ""),
    (CONTAINER, f'{{"data-root":"/d","Name":"/web","Config":{{"Labels":{LABELS}}}}}', SLICE),
    (CONTAINER, f'{{"a":[1,{{"b":"\\""}}],"annotations":{LABELS}}}', "1:cpu:/default/web\n"),
    (CONTAINER, f'[{{"id":"{ID}","names":["web"]}}]\nuser:x:1000:1::/home/user:sh\n', SLICE),
    (CGROUPS, "1 2 0:3 / /absent rw - cgroup2 cgroup2 rw\n", "0::/pods/a/\n"),
    (FILE, LOCKS, ""),
    (CGROUPS, "1 2 0:3 /p /absent rw - cgroup cgroup rw,cpu,cpuacct\n", "3:cpu,cpuacct:/p/a\n"),
    (KERNEL, "6.1.0-9 Debian 6.1.27-1\nff10 T read\nff10 t __x64_a\t[m]\nff00 W __pfx_b\n", ""),
]


def make() -> Iterable[bytes]:
    for kind, first, second in TEXTS:
        yield bytes([kind]) + first.encode() + SEPARATOR + second.encode()
    for command in COMMANDS:
        words = [word.replace("~", " ") + "\0" for word in command.split()]
        yield bytes([COMMAND]) + "".join(words).encode()
