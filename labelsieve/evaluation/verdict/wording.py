"""A verdict in plain words: its sentence, and what limits it."""

from labelsieve.schemas.common import Notice
from labelsieve.schemas.verdicts import Arm, Comparison, Difference, VerdictRequest

_FEW_TEST_ROWS = 300
_DONE = {
    "discarded": "the flagged rows left out",
    "repaired": "the labels repaired",
    "smoothed": "the scores smoothed",
}
_OPENINGS = {
    "helped": "Cleaning helped",
    "hurt": "Cleaning hurt",
    "no clear difference": "Cleaning made no clear difference",
}

NOISY_TEST_LABELS = Notice(
    code="noisy_test_labels",
    message="The held-out labels are as noisy as the rest. Random errors only shrink the figures "
    "and their differences, but errors that follow a pattern reward the model that learns it, "
    "and can hide or reverse a gain. A test set with checked labels settles it.",
)
OWN_PREDICTIONS = Notice(
    code="own_predictions",
    message="The flags come from predictions in the file. If the model behind them was trained on "
    "the held-out rows, cleaning looks better here than it is. A test set settles it.",
)
BULK_DECISIONS = Notice(
    code="bulk_decisions_left_out",
    message="Decisions made in bulk were not applied, because they follow findings that drew on "
    "the held-out labels. With a test set they are.",
)


def sampled(rows: int) -> Notice:
    return Notice(
        code="sampled_training_rows",
        message=f"The models were trained on the same random {rows:,} rows, and not on all.",
    )


def own_test_rows(count: int) -> Notice:
    return Notice(
        code="own_test_rows",
        message=f"The test set is the file's {count:,} held-out rows, as people's decisions left "
        "them. The model's suggestions for those rows were not applied.",
    )


def repeated_test_rows(count: int) -> Notice:
    return Notice(
        code="repeated_test_rows",
        message=f"Test rows whose texts are also in the training data were not used: {count:,}.",
    )


def unusable_test_rows(count: int, rows: int) -> Notice:
    return Notice(
        code="unusable_test_rows",
        message=f"{count:,} of the test set's {rows:,} rows were not used, because they have no "
        "text, no label, or a class that the job's dataset lacks. The figures say nothing about "
        "those rows. Check the test set's label column, and that both files spell labels alike.",
    )


def model_caveats(request: VerdictRequest) -> list[Notice]:
    message = (
        "The model was a small head with fixed settings on a frozen encoder. One that is "
        "fine-tuned or more strongly regularised often shrugs off random errors, and gains less. "
        "Ask for a verdict with fine-tuning to measure that."
    )
    return [] if request.fine_tune else [Notice(code="frozen_encoder", message=message)]


def explained(found: Comparison, caveats: list[Notice]) -> Comparison:
    """Adds the answer, its sentence and the caveats to a comparison that has its figures."""
    arms = {arm.name: arm for arm in found.arms}
    raw, chosen = arms["raw"], arms[found.judged or "repaired"]
    gain = _gain(chosen)
    if (chosen.rows, chosen.relabelled) == (raw.rows, 0) and gain.low == gain.high:
        sentence = "Cleaning made no difference: it changed none of the training labels."
    else:
        sentence = f"{_OPENINGS[gain.answer]}: with {_DONE[chosen.name]}, "
        sentence += _change(found, raw, chosen)
        # Against labels that err in a pattern, a true gain shows as a loss.
        doubtful = gain.answer == "hurt" and NOISY_TEST_LABELS in caveats
        sentence += ", but those rows' labels may share the errors removed." if doubtful else "."
    words = {"answer": gain.answer, "sentence": sentence}
    return found.model_copy(update=words | {"caveats": _about_figures(found, chosen) + caveats})


def _change(found: Comparison, raw: Arm, arm: Arm) -> str:
    gain, rows = _gain(arm), f"on {found.test_rows:,} test rows"
    if found.measure == "accuracy":
        return (
            f"accuracy {rows} went from {raw.value:.1%} to {arm.value:.1%} (95% interval of the "
            f"change: {100 * gain.low:+.1f} to {100 * gain.high:+.1f} points)"
        )
    name = "the mean F1 of a row's classes" if found.measure == "f1" else "Pearson's r"
    return (
        f"{name} {rows} went from {raw.value:.3f} to {arm.value:.3f} (95% interval of the "
        f"change: {gain.low:+.3f} to {gain.high:+.3f})"
    )


def _about_figures(found: Comparison, chosen: Arm) -> list[Notice]:
    caveats = []
    if _gain(chosen).answer != "helped":
        for arm in found.arms:
            if arm.name in _DONE and _gain(arm).answer == "helped":
                message = f"With {_DONE[arm.name]} instead, the model beat the raw one."
                caveats.append(Notice(code="other_strategy_helped", message=message))
    if (found.test_rows or 0) < _FEW_TEST_ROWS:
        message = f"With only {found.test_rows} test rows, only a large difference can show."
        caveats.append(Notice(code="few_test_rows", message=message))
    return caveats


def _gain(arm: Arm) -> Difference:
    assert arm.against_raw is not None
    return arm.against_raw
