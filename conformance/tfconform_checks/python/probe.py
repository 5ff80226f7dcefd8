"""The program that runs in the target's interpreter: one step for each line of its input.

Its arguments are folders to import from, besides the interpreter's own.

A step is a top-level function of the suite, compiled here without the rest of its module, since neither
pytest nor tfconform is installed. This file and the steps must run on Python 3.8.
"""

import __future__

import ast
import gc
import importlib
import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

# A step that has a parameter of such a name is given the module.
MODULES = {"tf": "tensorflow", "np": "numpy"}


def run_step(file: str, name: str, arguments: Any) -> Any:
    module = ast.parse(Path(file).read_bytes())
    step = next(node for node in module.body if isinstance(node, ast.FunctionDef) and node.name == name)
    step.decorator_list = []
    module.body = [step]
    namespace: Any = {"__name__": "step", "Any": Any}
    exec(compile(module, file, "exec", __future__.annotations.compiler_flag), namespace)
    wanted = [parameter.arg for parameter in step.args.args if parameter.arg in MODULES]
    return namespace[name](*(importlib.import_module(MODULES[each]) for each in wanted), *arguments)


def describe(error: BaseException) -> str:
    text = str(error).strip()
    if text and isinstance(error, AssertionError):
        return text
    # The innermost line of an installed module; this program and the steps lie outside sys.path.
    places = [
        f"\n(at {Path(frame.filename).relative_to(folder).as_posix()}:{frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        for folder in sorted(sys.path, key=len)
        if Path(folder) in Path(frame.filename).parents and "importlib" not in frame.filename
    ]
    return f"{type(error).__name__}: {text}{''.join(places[-1:])}"


def main() -> None:
    sys.path[:0] = sys.argv[1:]
    gc.set_threshold(100_000)  # an import makes many objects and little garbage
    # Whatever the target prints or reads must not touch the pipes.
    orders, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for line in orders:
        try:
            reply = {"value": run_step(**json.loads(line))}
        except (Exception, SystemExit) as error:
            reply = {"error": describe(error)}
        sys.stdout.flush()
        sys.stderr.flush()
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
