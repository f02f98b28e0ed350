"""The sentences claim no more than their figures show."""

import pytest

from labelsieve.schemas.issues import HeldOut
from labelsieve.schemas.opinions import OpinionSource
from labelsieve.schemas.summary import Summary
from labelsieve.sentences import health, opinions


@pytest.mark.parametrize(
    ("leaks", "measure", "without", "said"),
    [
        (5, "accuracy", 0.875, "The leaks flatter the test score by 2.5 points"),
        (5, "pearson", 0.85, "The leaks flatter the test score by 0.050"),
        (5, "accuracy", 0.92, "The leaks do not flatter the test score here"),
        (50, "accuracy", None, "Every test row copies a training row, so a score on them"),
    ],
)
def test_how_much_leaks_flatter_a_score(leaks, measure, without, said):
    scores = {"measure": measure, "score": 0.9, "score_without_leaks": without}
    held_out = HeldOut(rows=50, flagged=0, leaks=leaks, **scores)
    assert health.about_leaks(Summary.model_construct(held_out=held_out)).startswith(said)


def test_a_job_that_did_not_look_for_issues_is_not_called_healthy():
    assert health.lines(Summary.model_construct(issues={})) == []
    looked = Summary.model_construct(issues=dict.fromkeys(health.ISSUES, 0))
    assert health.lines(looked) == ["No copies, outliers or junk were found."]


def test_opinions_that_were_ignored_give_no_noise_rate():
    source = OpinionSource(source="judge", votes=300, accuracy=0.3, noise=0.7, used=False)
    said = "The judge gave 300 opinions, which seem no better than chance and were ignored."
    assert opinions.about_source(source) == said
