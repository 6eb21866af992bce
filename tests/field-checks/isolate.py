"""Calls a module-level function in a fresh interpreter, with a time limit."""

import contextlib
import faulthandler
import importlib
import os
import pickle
import resource
import signal
import subprocess
import sys
import tempfile

TIMEOUT = float(os.environ.get("CHECK_TIMEOUT", "120"))
UNSUPPORTED = 77


class Unsupported(Exception):
    """The device does not report an optional feature that the check needs."""


class ChildFailed(Exception):
    pass


def home(path):
    """Environment that points a driver's cache and temporary files into `path`."""
    path = os.path.abspath(path)
    for name in ("cache", "scratch"):
        os.makedirs(os.path.join(path, name), exist_ok=True)
    return {"HOME": path, "XDG_CACHE_HOME": path + "/cache", "TMPDIR": path + "/scratch"}


class Child:
    def __init__(self, function, env=None, cwd=None, leader=False, **arguments):
        self.leader = leader
        self.stdout, self.stderr = tempfile.TemporaryFile(), tempfile.TemporaryFile()
        with tempfile.TemporaryFile() as request:
            pickle.dump((function.__module__, function.__name__, arguments), request)
            request.seek(0)
            self.process = subprocess.Popen(
                [sys.executable, "-B", os.path.abspath(__file__)],
                stdin=request,
                stdout=self.stdout,
                stderr=self.stderr,
                cwd=cwd,
                env={**os.environ, "PYOPENCL_NO_CACHE": "1", **(env or {})},
                start_new_session=leader,
            )

    def result(self):
        """Waits for a clean exit and returns what the child wrote to standard output."""
        try:
            code = self.process.wait(TIMEOUT)
        except subprocess.TimeoutExpired:
            code = None
            self.process.kill()
            self.process.wait()
        finally:
            if self.leader:  # also ends whatever the check itself started
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self.process.pid, signal.SIGKILL)
        self.stdout.seek(0)
        self.stderr.seek(0)
        errors = self.stderr.read().decode(errors="replace")[-3000:]
        if code == 0:
            return self.stdout.read()
        if code == UNSUPPORTED:
            raise Unsupported(errors.strip())
        if code is None:
            raise ChildFailed(f"no exit after {TIMEOUT:.0f} s\n{errors}")
        if code < 0:
            raise ChildFailed(f"killed by {signal.Signals(-code).name}\n{errors}")
        raise ChildFailed(f"exit status {code}\n{errors}")


def in_scratch_home(function, arguments):
    with tempfile.TemporaryDirectory() as path:
        Child(function, env=home(path), cwd=path, leader=True, **arguments).result()


def serve():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable()
    module, name, arguments = pickle.load(sys.stdin.buffer)
    try:
        getattr(importlib.import_module(module), name)(**arguments)
    except Unsupported as reason:
        print(reason, file=sys.stderr)
        sys.exit(UNSUPPORTED)


if __name__ == "__main__":
    import isolate  # the checks raise this module's exceptions, not those of __main__

    isolate.serve()
