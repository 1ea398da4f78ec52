import gzip
from collections.abc import Iterable

from fuzz.seeds import with_commands

PLAIN = b"\xef\xbb\xbfmain;work;[gc] 12\r\n# note\nmain;a\\x3bb;\\u202e (x.py:1) 3.0\n"
OWN = b"""\
process 7:"sh -c a;b";process 100:"python";thread (100): main;<module> (app.py:9);z (libz.so.1) 15
process 7:"sh -c a;b";thread (0x7F3A5C1FF6C0);run (threading.py);[worker: libm.so];e_[k] 4
"""
GPROFILER = b"""\
# {"containers":["web"],"metadata":{"hostname":"node","run_arguments":{"frequency":11,\
"profile_api_version":"v2"}},"application_metadata_enabled":true,"profiling_mode":"cpu"}
1;web;python3;appid: python: app.py;main (/app.py:3)_[p];dot (/a.py:7 [numpy==1.2])_[p];e_[pn] 5
0;;java;Fib.main([Ljava/lang/String|)V_[j];page_fault_[k] 2
"""
AGENT = b"""\
# {"generator":"pitviper","containers":["web"],"metadata":{"run_arguments":{"frequency":11,\
"service_name":"shop"}},"application_metadata":[null,{"exe":"/bin/python3","pod":"web-1"}],\
"pitviper":{"engine":"bpf","start_ns":1798693200123456789,"duration_ns":60001000000,"samples":5,\
"losses":{"missed_ticks":1,"ring_full":2}}}
1;web;python3;appid: app.py;main (/app.py:3)_[p];e_[pn] 5
"""
AUSTIN = b"""\
# austin: 3.7.0
# interval: 100
# mode: full
P20;T0:20;/srv/app.py:<module>:9;C:\\app.py:K.spin:5 14000,0,4096
P20;T7f2a;/srv/app.py:nap:6;:GC: 400,1,-4096
# duration: 540886
"""
CPYTHON = b"tid:71;<native>;a.py:<module>:20;<GC> 7\ntid:72;a.py:K.f:-1 3\n"
PERIODS = b"burn;mix 313131310\nburn;stir 212121210\n"
WEIGHTS = b"burn;mix 313131311\nburn;stir 212121210\n"


def make() -> Iterable[bytes]:
    packed = gzip.compress(PLAIN, mtime=0) + gzip.compress(OWN, compresslevel=0, mtime=0)
    return with_commands(PLAIN, OWN, GPROFILER, AGENT, AUSTIN, CPYTHON, PERIODS, WEIGHTS, packed)
