"""Running the user's code apart from the planner, each time in a process as fresh as a job's.

A server imports the libraries once and forks for each request. So torch never enters the planner,
and no request finds a module already imported or a file already loaded by another.
"""

import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from leeway.errors import LeewayError

_IDLE_SECONDS = 10  # after which the server gives its memory back
_START = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])"
_running: list[tuple[subprocess.Popen, Connection]] = []


def run_apart(module: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """function(*arguments), in a new process that has imported `module`."""
    request = module, Path.cwd(), dict(os.environ), sys.path, function, arguments
    try:
        reply = _ask(request)
    except (EOFError, ConnectionError):  # it had waited long enough
        _stop()
        reply = _ask(request)
    except KeyboardInterrupt:  # its reply would be taken for the next request's
        _stop()
        raise
    if isinstance(reply, Exception):
        raise reply
    return reply


def _ask(request: object) -> Any:
    if not _running:
        ours, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-B", "-c", _START, str(theirs.fileno()), *sys.path]
            server = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        _running.append((server, ours))
    _, connection = _running[0]
    connection.send(request)
    return connection.recv()


def _stop() -> None:
    server, connection = _running.pop()
    connection.close()
    server.kill()
    server.wait()


def serve(descriptor: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with Connection(int(descriptor)) as connection, suppress(EOFError, ConnectionError):
        while connection.poll(_IDLE_SECONDS):
            module, *request = connection.recv()
            import_module(module)
            if not (child := os.fork()):
                _answer(connection, *request)
            if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
                how = f"by signal {-code}, perhaps for lack of memory" if code < 0 else "at once"
                connection.send(ChildProcessError(f"it ended Python {how}"))
    os._exit(0)  # without the seconds that torch takes to tidy up


def _answer(connection: Connection, *request: Any) -> None:
    folder, environment, sys.path[:], function, arguments = request
    try:
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        reply = function(*arguments)
    except LeewayError as error:
        reply = error
    except BaseException:
        reply = RuntimeError(traceback.format_exc())
    try:
        sys.stdout.flush()
        connection.send(reply)
    except BaseException:
        os._exit(1)
    os._exit(0)
