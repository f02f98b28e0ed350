"""The awkward files beside the checkout, as far as they concern detection."""

import json

from labelsieve.files import open_table, read_examples, resolve_mapping
from labelsieve.schemas.tables import Mapping, Reading
from labelsieve.settings import Limits
from tests.auto.helpers import detect
from tests.support.needs import shared


def flagged_rows(case, runtime):
    asked = {"text": []}
    for option, value in zip(case["args"][::2], case["args"][1::2], strict=True):
        name = option.removeprefix("--")
        asked[name] = [*asked["text"], value] if name == "text" else value
    table = open_table(shared("cases", case["file"]), case["file"], Reading(), Limits())
    mapping, _ = resolve_mapping(table.profile, Mapping(**{k: v for k, v in asked.items() if v}))
    read = read_examples(table, mapping, Limits())
    return set(read.rows[detect(read.examples, runtime).flagged].tolist())


def test_every_detection_case_holds(runtime):
    cases = json.loads(shared("cases", "cases.json").read_text())
    cases = [case for case in cases if "refused" not in case["expect"]]
    found = {case["file"]: flagged_rows(case, runtime) for case in cases}

    faults = []
    for case in cases:
        expect, flagged = case["expect"], found[case["file"]]
        checks = {
            "missed": set(expect.get("flagged", ())) - flagged,
            "wrongly flagged": set(expect.get("not_flagged", ())) & flagged,
            "too many": len(flagged) > expect.get("max_flagged", len(flagged)) and flagged,
            "differs": flagged ^ found[expect.get("same_flags_as", case["file"])],
        }
        faults += [(case["file"], name, rows) for name, rows in checks.items() if rows]
    assert faults == []
