"""Following the paths that the user's code hands to libraries.

HDF5, safetensors and other readers written in C open files without an audit event. But they must
be told which file, so this looks at the values that leave the user's code as it runs.
"""

import ast
import glob
import os
import re
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path, PurePath
from types import CodeType, FrameType
from typing import Any

from leeway.jobs.leeway_code.spelling import dotted
from leeway.jobs.tryouts.opened_files import OURS, Watch, absolute, is_users

_ASKS_IF_THERE = {"exists", "getsize", "is_dir", "is_file", "isdir", "isfile", "stat"}
_MAKES_TEXT = {"__fspath__", "__str__", "as_posix"}
_STARTS_A_WORKER = {"fork_exec", "spawnv_passfds"}  # for joblib and multiprocessing, unaudited
_VARIABLE_NAME = re.compile(r"""["']([A-Z][A-Z0-9_]+)["']""")
_FOLDER_PARAMETER = re.compile("path|dir|root|folder|source|file|store|uri")
# Working these out again, from these values, has no effect.
_HARMLESS = ast.Name | ast.Constant | ast.JoinedStr | ast.FormattedValue | ast.Subscript
_HARMLESS |= ast.BinOp | ast.Add | ast.Div | ast.Mod | ast.Load
_PLAIN = (str, int, list, tuple, dict, type(Path()))
_PATIENCE = 1000  # runs of a line without a new file, after which it is no longer followed


class Tracing:
    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.leeway_functions: set[str] = set()
        self._variables: set[str] = set()
        self._copies_environment = False
        self._seen: set[tuple[str, bool]] = set()
        self._idle: Counter[tuple[CodeType, int]] = Counter()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Only for a process of its own, since it replaces any debugger."""
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)
        try:
            with self.watch.running():
                yield
        finally:
            sys.settrace(None)

    @property
    def variables(self) -> set[str]:
        """Those of the environment that it read. Of a copy of them all, those that it names."""
        if not self._copies_environment:
            return self._variables
        texts = [file.read_text(errors="replace") for file in self.watch.code_files]
        return {name for text in texts for name in _VARIABLE_NAME.findall(text)}

    def _on_call(self, frame: FrameType, event: str, _: Any) -> Callable[..., Any] | None:
        code, caller = frame.f_code, frame.f_back
        if caller and caller.f_globals.get("__name__") == "torch.utils._contextlib":
            caller = caller.f_back  # past a decorator such as torch.no_grad
        if code.co_filename in self.watch.code:
            return self._on_line
        if code is type(os.environ).__getitem__.__code__:
            if self._is_for_the_user(frame):
                self._variables.add(str(frame.f_locals["key"]))
        elif code is type(os.environ).__iter__.__code__:
            self._copies_environment |= self._is_for_the_user(frame)
        elif code.co_name in _STARTS_A_WORKER:
            self.watch.sees_all = False
        elif caller and caller.f_code.co_filename in self.watch.code and self._follows(caller):
            return self._on_leaving(frame, caller)
        return None

    def _on_leaving(self, frame: FrameType, caller: FrameType) -> Callable[..., Any] | None:
        code, module = frame.f_code, frame.f_globals.get("__name__", "")
        library = module.partition(".")[0]
        given = dict(frame.f_locals)
        if code.co_name in _ASKS_IF_THERE and library in ("os", "genericpath", "pathlib"):
            for value in given.values():
                if isinstance(value, str | PurePath) and is_users(value):
                    self.watch.note(value)
        elif library == "posixpath":
            return lambda _, event, result: self._on_return(caller, event, result)
        elif library not in ("glob", "importlib", "pathlib") or code.co_name in _MAKES_TEXT:
            for name, value in given.items():
                is_reader = library not in sys.stdlib_module_names
                self._handed(caller, value, is_reader and bool(_FOLDER_PARAMETER.search(name)))
        if Path(code.co_filename).is_relative_to(OURS) and module != "leeway":
            self.leeway_functions.add(f"{module}:{code.co_qualname.partition('.')[0]}")
        return None

    def _on_return(self, caller: FrameType, event: str, result: Any) -> None:
        if event == "return":
            self._handed(caller, result)

    def _on_line(self, frame: FrameType, event: str, _: Any) -> Callable[..., Any]:
        """A function written in C has no frame to look into, so its arguments are worked out."""
        arguments = _simple_arguments(frame.f_code.co_filename).get(frame.f_lineno)
        if event == "line" and arguments and self._follows(frame):
            own, shared = frame.f_locals, frame.f_globals
            for argument in arguments:
                values = {name: own.get(name, shared.get(name)) for name in argument.co_names}
                if all(type(value) in _PLAIN for value in values.values()):
                    with suppress(TypeError, ValueError, LookupError, ArithmeticError):
                        self._handed(frame, eval(argument, values), lists=False)
        return self._on_line

    def _follows(self, frame: FrameType) -> bool:
        self._idle[frame.f_code, frame.f_lineno] += 1
        return self._idle[frame.f_code, frame.f_lineno] <= _PATIENCE

    def _handed(self, by: FrameType, value: Any, folders: bool = False, lists: bool = True) -> None:
        if lists and type(value) in (list, tuple):
            for each in value:
                if not isinstance(each, str | PurePath):
                    break
                self._handed(by, each, folders)
        elif isinstance(value, str | PurePath) and (str(value), folders) not in self._seen:
            self._seen.add((str(value), folders))
            for file in _files_named(str(value), folders):
                if is_users(file):
                    self.watch.passed_on(file)
                    self._idle[by.f_code, by.f_lineno] = 0

    def _is_for_the_user(self, frame: FrameType) -> bool:
        caller = frame.f_back
        while caller and caller.f_globals.get("__name__") in ("os", "collections.abc", "posixpath"):
            caller = caller.f_back
        return caller is not None and caller.f_code.co_filename in self.watch.code


def _files_named(text: str, folders: bool) -> list[str]:
    """Listing is heard by the watch, which so learns of files that appear later."""
    if os.path.isfile(text):
        return [text]
    if folders and os.path.isdir(text) and not Path.cwd().is_relative_to(absolute(text).resolve()):
        return [os.path.join(top, name) for top, _, names in os.walk(text) for name in names]
    if folders and "*" in text:
        return list(filter(os.path.isfile, glob.glob(text, recursive=True)))
    return []


@cache
def _simple_arguments(file: str) -> dict[int, list[CodeType]]:
    """By line, the arguments of calls that are made only of names, literals and their sums."""
    found = defaultdict(list)
    with suppress(SyntaxError, ValueError):
        for call in ast.walk(ast.parse(Path(file).read_bytes())):
            if isinstance(call, ast.Call) and dotted(call) != ("print",):
                for argument in [*call.args, *(keyword.value for keyword in call.keywords)]:
                    if all(isinstance(node, _HARMLESS) for node in ast.walk(argument)):
                        found[call.lineno].append(compile(ast.Expression(argument), "", "eval"))
    return dict(found)
