"""Tells the quick tests from the rest by what each uses, so that a new test sorts itself."""

import inspect
from functools import cache

SLOW = {
    # Servers, browsers and other processes.
    *("Deployment", "Postgres", "Redis", "sync_playwright", "subprocess", "moto", "LoopbackHub"),
    *("Site", "postgres", "embedded", "production", "deployment"),
    # Training, large files, and Hypothesis's hundreds of examples.
    *("Trainer", "load_method", "thorough", "shared", "hypothesis"),
    # What runs a job in a process of its own.
    *("clean", "LocalSession", "CliRunner"),
}


def is_quick(item):
    """Whether nothing in `SLOW` is named by the test, its parameters, fixtures or their helpers."""
    definitions = item._fixtureinfo.name2fixturedefs.values()
    functions = [item.function, *(each[-1].func for each in definitions)]
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    words = {*item.fixturenames, *vars(item.function)}
    words |= {value for value in parameters if isinstance(value, str)}
    return not SLOW & words.union(*map(_names, functions))


@cache
def _names(function):
    """The names in a function, and in the functions of the tests' own that it calls."""
    names, seen, waiting = set(), set(), [function]
    while waiting:
        function = inspect.unwrap(waiting.pop())
        if function in seen or not function.__module__.startswith("tests."):
            continue
        seen.add(function)
        own = set(_code_names(function.__code__))
        names |= own
        waiting += filter(inspect.isfunction, map(function.__globals__.get, own))
    return names


def _code_names(code):
    yield from code.co_names
    for constant in code.co_consts:
        if inspect.iscode(constant):
            yield from _code_names(constant)
        elif constant == "thorough":
            yield constant
