"""Runs inside PyPy before the program: makes each thread answer SIGURG with its stack.

_vmprof has one timer for the process, and its samples tell neither thread nor time. So pitviper
sends the signals itself, and each thread runs under a frame that is named for its id. SIGURG is
used because it is harmless to a program that takes this one's place through exec.

bootstrap.c appends the call of main(). instance.c reads what tell() writes.
"""

import _thread
import os
import sys

# Nothing is imported that PyPy has not loaded: the working directory is on the path.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

FUNCTION: "Any" = type(lambda: 0)
BUFFERS_SIZE = 20 * 8192  # of the one mapping that _vmprof makes
LONGEST_PERIOD = 0.999999
SIG_IGN = 1
MAP_PRIVATE_ANONYMOUS = 0x22


def borrow(name: str) -> "Any":
    """A module, which the program will not find imported."""
    was_there = name in sys.modules
    module = __import__(name)
    if not was_there:
        del sys.modules[name]
    return module


try:
    pypy, vmprof, ffi, signal = map(borrow, ["__pypy__", "_vmprof", "_cffi_backend", "_signal"])
except ImportError as error:
    sys.exit(f"pitviper: this PyPy cannot sample itself: {error}")
LONG = ffi.new_primitive_type("long")


def call_c(name: str, *arguments: int) -> int:
    kind = ffi.new_function_type((LONG,) * len(arguments), LONG)
    return int(ffi.load_library(None).load_function(kind, name)(*arguments))


class Action:
    """What a signal does now."""

    def __init__(self, number: int) -> None:
        self.room = ffi.newp(ffi.new_array_type(ffi.new_pointer_type(LONG), 32))
        call_c("sigaction", number, 0, int(ffi.cast(LONG, self.room)))

    def give_to(self, number: int) -> None:
        call_c("sigaction", number, int(ffi.cast(LONG, self.room)), 0)


def hide(code: "CodeType") -> "Any":
    """A function of this code, whose frames no traceback and no f_back shows."""
    return pypy.hidden_applevel(FUNCTION(code, globals()))


def replace(name: str, function: "Callable[..., Any]", *modules: "Any") -> None:
    function.__name__ = function.__qualname__ = name
    function.__module__ = modules[0].__name__
    function.__doc__ = getattr(modules[0], name).__doc__
    built_in = pypy.builtinify(pypy.hidden_applevel(function))
    for module in modules:
        setattr(module, name, built_in)


class Sampler:
    def __init__(self, output: int, follows_forks: bool) -> None:
        self.output = output
        self.follows_forks = follows_forks
        self.is_on = False
        self.inode = 0
        self.close = os.close

    def tell(self, key: str, value: str) -> None:
        """Writes one of vmprof's records of metadata."""
        parts = [text.encode("utf-8", "backslashreplace")[:1000] for text in (key, value)]
        record = b"".join(len(part).to_bytes(8, sys.byteorder) + part for part in parts)
        if self.is_on:
            os.write(self.output, b"\7" + record)

    def tell_thread(self, name: str) -> None:
        self.tell("thread", f"{_thread.get_native_id()} {_thread.get_ident()} {name}")

    def open(self, name: str) -> None:
        file = os.memfd_create(name)
        call_c("fcntl", file, 4, os.O_APPEND)  # F_SETFL
        os.dup2(file, self.output, inheritable=False)
        self.close(file)

    def enable(self) -> None:
        vmprof.enable(self.output, LONGEST_PERIOD, 0, 0, 0, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)

    def start(self) -> None:
        self.open(f"pitviper-vmprof-{os.getpid()}")
        # The kernel gives the same place to the next mapping of this size.
        buffers = call_c("mmap", 0, BUFFERS_SIZE, 0, MAP_PRIVATE_ANONYMOUS, -1, 0)
        call_c("munmap", buffers, BUFFERS_SIZE)
        self.enable()
        Action(signal.SIGPROF).give_to(signal.SIGURG)
        self.is_on = True
        # Code has its ids in order, so all before this one came through any fork.
        hide.__code__.replace(co_name="first of its own")
        release = ".".join(map(str, sys.implementation.version[:3]))
        title = f"PyPy v{release} (Python {sys.version_info[0]}.{sys.version_info[1]})"
        self.tell("process", f"{buffers} {self.inode} {title}")
        self.tell_thread("MainThread")
        self.inode = os.fstat(self.output).st_ino

    def before_fork(self) -> None:
        # Otherwise the child may inherit a lock that another thread's handler holds.
        if self.is_on:
            vmprof.stop_sampling()

    def after_fork_in_parent(self) -> None:
        if self.is_on:
            vmprof.start_sampling()
            signal.setitimer(signal.ITIMER_PROF, 0)

    def after_fork_in_child(self) -> None:
        """_vmprof has closed its file, and would stall once its buffers were full of names."""
        if not self.is_on:
            return
        self.is_on = False
        action = Action(signal.SIGPROF)
        try:  # noqa: SIM105, as contextlib is not to be imported
            vmprof.disable()
        except vmprof.VMProfError:
            pass
        if self.follows_forks:
            # It frees its buffers only once it could write them somewhere.
            self.open("pitviper-scratch")
            self.enable()
            vmprof.disable()
            self.start()
        action.give_to(signal.SIGPROF)

    def guard_output(self) -> None:
        """Programs close descriptors that they never opened."""
        close, close_range = os.close, os.closerange

        def close_other(fd: int) -> None:
            close(-1 if self.is_on and fd == self.output else fd)

        def close_others(low: int, high: int) -> None:
            if self.is_on and low <= self.output < high:
                close_range(low, self.output)
                low = self.output + 1
            close_range(low, high)

        replace("close", close_other, sys.modules["posix"], os)
        replace("closerange", close_others, sys.modules["posix"], os)


def thread_root(
    sampler: Sampler, name: str, function: "Any", arguments: "Any", options: "Any"
) -> "Any":
    sampler.tell_thread(name)
    return function(*arguments, **options)


def root_of_this_thread() -> "Any":
    return hide(thread_root.__code__.replace(co_name=str(_thread.get_native_id())))


def follow_threads(sampler: Sampler) -> None:
    start = _thread.start_new_thread

    class Body:
        def __init__(self, function: "Any") -> None:
            self.function = function

        def __repr__(self) -> str:
            return repr(self.function)

        def __call__(*arguments: "Any", **options: "Any") -> "Any":
            function = arguments[0].function
            name = getattr(getattr(function, "__self__", None), "_name", "")
            name = name if isinstance(name, str) else ""
            return root_of_this_thread()(sampler, name, function, arguments[1:], options)

    def start_marked(function: "Any", *arguments: "Any") -> int:
        return start(Body(function) if callable(function) else function, *arguments)

    pypy.hidden_applevel(Body.__call__)
    replace("start_new", lambda *arguments: start_marked(*arguments), _thread)
    replace("start_new_thread", start_marked, _thread)
    if "threading" in sys.modules:
        vars(sys.modules["threading"])["_start_new_thread"] = _thread.start_new_thread


def is_on_import_path(path: str) -> bool:
    """Whether it is a folder or an archive."""
    for hook in sys.path_hooks:
        try:
            hook(path)
        except ImportError:
            continue
        return True
    return False


def run_module(name: str, sets_argv: bool) -> None:
    runpy: Any = __import__("runpy")
    runpy._run_module_as_main(name, sets_argv)


def read_script(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        reason = f"[Errno {error.errno}] {error.strerror}"
        print(f"{sys.executable}: can't open file {path}: {reason}", file=sys.stderr)
        sys.exit(error.errno)


def run_script(scope: "dict[str, Any]", has_path: bool) -> None:
    path = os.path.abspath(sys.argv[0])
    scope.update(__file__=path, __cached__=None)
    if is_on_import_path(path):
        sys.path[:has_path] = [path]
        run_module("__main__", False)
        return
    sys.path[:has_path] = [os.path.dirname(os.path.realpath(path))] * has_path
    loaders = sys.modules["_frozen_importlib_external"]
    if path.endswith(".pyc"):
        scope["__loader__"] = loaders.SourcelessFileLoader("__main__", path)
        code = scope["__loader__"].get_code("__main__")
    else:
        scope["__loader__"] = loaders.SourceFileLoader("__main__", sys.argv[0])
        code = compile(read_script(path), path, "exec", dont_inherit=True)
    exec(code, scope)


def run_program(kind: str) -> None:
    """Does what PyPy would have done. It has set things up for the -c that runs this."""
    scope = vars(sys.modules["__main__"])
    has_path = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
    words = getattr(sys, "orig_argv", [])
    del words[-len(sys.argv) - 1 : len(words) - len(sys.argv) + 1]
    del sys.argv[0]
    if kind == "c":
        exec(compile(sys.argv.pop(1), "<string>", "exec", dont_inherit=True), scope)
    elif kind == "m":
        sys.path[:has_path] = [os.getcwd()] * has_path
        run_module(sys.argv.pop(1), True)
    elif kind == "-":
        sys.argv[:1] = sys.argv[:1] or [""]
        scope.update(__file__="<stdin>", __cached__=None)
        exec(compile(sys.stdin.read(), "<stdin>", "exec", dont_inherit=True), scope)
    else:
        run_script(scope, has_path)


def main(gate: int, output: int, follows_forks: bool, kind: str) -> None:
    frame: Any = sys._getframe()
    for code in (frame.f_code, frame.f_back.f_code, frame.f_back.f_back.f_code):
        hide(code)
    for function in (run_program, run_script, run_module, read_script):
        hide(function.__code__)

    sampler = Sampler(output, follows_forks)
    sampler.start()
    # After any fork, even one from C, _vmprof starts its timer again, and exec keeps it running.
    call_c("signal", signal.SIGPROF, SIG_IGN)
    os.register_at_fork(
        before=sampler.before_fork,
        after_in_parent=sampler.after_fork_in_parent,
        after_in_child=sampler.after_fork_in_child,
    )
    sampler.guard_output()
    follow_threads(sampler)
    root = root_of_this_thread()
    os.write(gate, b".")
    os.read(gate, 1)
    os.close(gate)
    root(sampler, "MainThread", run_program, [kind], {})
