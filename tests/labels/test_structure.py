"""Code asks a label's kind and a method's traits. It does not test their names."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

import labelsieve
from labelsieve.labels import KINDS
from labelsieve.schemas.methods import METHODS

PACKAGE = Path(labelsieve.__file__).parent
MAY_TEST_THE_TASK = ("labels/", "methods/auto/noise/")


def name_tests_in_python(source, subject, names):
    """The lines that compare, or match, something called like `subject` with one of `names`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
        elif isinstance(node, ast.Match):
            sides = [node.subject, *(case.pattern for case in node.cases)]
        else:
            continue
        parts = [part for side in sides for part in ast.walk(side)]
        literals = {part.value for part in parts if isinstance(part, ast.Constant)}
        if literals & set(names) and any(re.search(subject, ast.unparse(side)) for side in sides):
            yield node.lineno


def name_tests_in_template(source, subject, names):
    literal = rf"""["']({"|".join(names)})["']"""
    pattern = rf"({subject})\S*\s*([=!]=|(not )?in\b)[^%}}]*?{literal}"
    return (n for n, line in enumerate(source.splitlines(), 1) if re.search(pattern, line))


def name_tests(subject, names, allowed=()):
    finders = {".py": name_tests_in_python, ".html": name_tests_in_template}
    return [
        f"{path.relative_to(PACKAGE)}:{line}"
        for path in sorted(PACKAGE.rglob("*"))
        if path.suffix in finders and not path.relative_to(PACKAGE).as_posix().startswith(allowed)
        for line in finders[path.suffix](path.read_text(encoding="utf-8"), subject, names)
    ]


def test_only_the_label_kinds_and_noise_models_test_the_task():
    assert name_tests("task|noun", KINDS, MAY_TEST_THE_TASK) == []


def test_every_kind_has_its_template():
    for kind in KINDS.values():
        assert (PACKAGE / "web/templates" / kind.template).is_file()


def test_nothing_tests_the_name_of_a_method():
    assert name_tests("method|name", METHODS) == []


@pytest.mark.parametrize(
    ("find", "source"),
    [
        (name_tests_in_python, 'summary["task"] != "class"'),
        (name_tests_in_python, 'mapping.task in ("score",)'),
        (name_tests_in_python, 'match task:\n case "score": pass'),
        (name_tests_in_template, '{% if summary.task == "class" %}'),
    ],
)
def test_such_a_test_would_be_found(find, source):
    assert list(find(source, "task", KINDS)) == [1]


def test_no_two_classes_have_one_name():
    sources = (path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    names = Counter(name for each in sources for name in re.findall(r"^class (\w+)", each, re.M))
    assert [name for name, count in names.items() if count > 1] == []
