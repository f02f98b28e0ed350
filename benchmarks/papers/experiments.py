"""Each table and figure as rows of setups, beside the figures that were published for them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

from pydantic import TypeAdapter

from benchmarks.papers.profiles import BERT, Profile
from benchmarks.papers.setups import Setup
from labelsieve.schemas.methods import BackTranslation, MethodOptions

MAIN, SECOND, OTHER, EXTRA = range(4)
"""The tiers of rows, in the order they are run. A profile says how many seeds each gets."""

SWEEP = (40, 10, 30, 20)
"""Percentages of false pairs."""

_OPTIONS: TypeAdapter[MethodOptions] = TypeAdapter(MethodOptions)


@dataclass(frozen=True)
class Row:
    name: str
    setup: Setup
    published: str = ""
    tier: int = OTHER


def _setup(profile: Profile, dataset: str, rows: int, **options: object) -> Setup:
    defaults = {"name": "baseline", "model": profile.english, "epochs": profile.epochs}
    return Setup(dataset=dataset, rows=rows, options=_OPTIONS.validate_python(defaults | options))


def _with(setup: Setup, **options: Any) -> Setup:
    given = setup.options.model_dump(exclude_unset=True)
    return setup.but(options=_OPTIONS.validate_python(given | options))


def _first_stage(profile: Profile, dataset: str, head: str = "cls") -> Setup:
    """Pre-fine-tuning, as in the paper: three epochs without early stopping."""
    return _setup(profile, dataset, profile.rows, head=head, early_stopping=False)


def _case_study(profile: Profile, noise: float, **options: object) -> Setup:
    """stsb stands in for N2C2-STS, and so sick for the STS-B that the paper pre-fine-tunes on."""
    options = {"epochs": profile.case_study_epochs} | options
    return _setup(profile, "stsb", profile.case_study_rows, **options).but(noise=noise)


def strategies(noise: float, profile: Profile) -> Iterator[Row]:
    published = {
        0.2: ["0.841 ± 0.005", "0.847 ± 0.004", "0.844 ± 0.004", "0.842 ± 0.005", "0.843 ± 0.006"],
        0.4: ["0.797 ± 0.019", "0.822 ± 0.006", "0.808 ± 0.012", "0.799 ± 0.018", "0.822 ± 0.016"],
    }[noise]
    base = _case_study(profile, noise).but(pretrained=_first_stage(profile, "sick"))
    two_step = _with(base, name="two-step", tolerance=0.75)
    tier = SECOND if noise == 0.4 else OTHER
    yield Row("BASE", base, published[0], MAIN)
    yield Row("DIS", two_step, published[1], MAIN)
    yield Row("DIS, prediction only", _with(two_step, criterion="prediction"), published[2], tier)
    yield Row("REP", two_step.but(strategy="repair"), published[3], tier)
    yield Row("RES", two_step.but(strategy="resample"), published[4], tier)


def memorisation(profile: Profile) -> Iterator[Row]:
    plain = {"epochs": profile.curve_epochs, "dropout": 0, "weight_decay": 0}
    for noise, published in [(0, "0.835"), (0.2, "0.754"), (0.4, "0.639"), (1, "")]:
        setup = _case_study(profile, noise, early_stopping=False, **plain)
        yield Row(f"{noise:.0%} corrupted", setup, published)


def regularisers(profile: Profile) -> Iterator[Row]:
    translation = BackTranslation(
        model=profile.translator,
        prompt="translate English to German: ",
        back_prompt="translate German to English: ",
    )
    sick = _first_stage(profile, "sick")
    stopped = _case_study(profile, 0.4, dropout=0, weight_decay=0)
    decayed = _with(stopped, weight_decay=0.1)
    both = _with(decayed, dropout=0.1)
    yield Row("none", _with(stopped, early_stopping=False), "0.639")
    yield Row("ES", stopped, "0.762")
    yield Row("ES + WD 0.01", _with(stopped, weight_decay=0.01), "0.762", EXTRA)
    yield Row("ES + WD 0.05", _with(stopped, weight_decay=0.05), "0.760", EXTRA)
    yield Row("ES + WD 0.1", decayed, "0.769")
    yield Row("ES + DP", _with(stopped, dropout=0.1), "0.758")
    yield Row("ES + BT", _with(stopped, back_translation=translation), "0.775")
    yield Row("ES + SR", _with(stopped, segment_reordering=True), "0.761")
    yield Row("ES + PF", stopped.but(pretrained=sick), "0.783")
    yield Row("ES + WD 0.1 + PF", decayed.but(pretrained=sick), "0.783", EXTRA)
    yield Row("ES + DP + WD 0.1", both, "0.756", EXTRA)
    yield Row("ES + DP + WD 0.1 + BT", _with(both, back_translation=translation), "0.796", EXTRA)
    yield Row("ES + DP + WD 0.1 + SR", _with(both, segment_reordering=True), "0.790", EXTRA)
    yield Row("ES + DP + WD 0.1 + PF", both.but(pretrained=sick), "0.779", EXTRA)
    yield Row("ES, the clean 60% alone", stopped.but(oracle=True), "0.851")


def quality(profile: Profile) -> Iterator[Row]:
    for name, resampling_tolerance, published in [
        ("mlqe-roen", 1.0, ["0.832", "0.838", "0.837"]),
        ("mlqe-ruen", 0.75, ["0.645", "0.653", "0.660"]),
    ]:
        options = {"model": profile.multilingual, "epochs": profile.quality_epochs}
        base = _setup(profile, name, profile.rows, **options)
        resampling = _with(base, name="two-step", tolerance=resampling_tolerance)
        yield Row(f"{name}, BASE", base, published[0])
        yield Row(f"{name}, DIS", _with(base, name="two-step", tolerance=1.0), published[1])
        yield Row(f"{name}, RES", resampling.but(strategy="resample"), published[2], EXTRA)


def heads(profile: Profile) -> Iterator[Row]:
    for head, published in [
        ("cls", ["0.852 ± 0.006", "0.854 ± 0.004", "0.868 ± 0.003"]),
        ("hconv", ["0.872 ± 0.003", "0.867 ± 0.002", "0.882 ± 0.003"]),
    ]:
        real = _case_study(profile, 0, head=head, epochs=profile.epochs)
        real = real.but(pretrained=_first_stage(profile, "sick", head))
        more = real.but(added="synthetic", added_rows=profile.added_rows)
        yield Row(head, real, published[0], SECOND)
        yield Row(f"{head} + synthetic", more, published[1])
        yield Row(f"{head} + synthetic, DIS", _with(more, name="two-step"), published[2])


def heads_on_bert(profile: Profile) -> Iterator[Row]:
    for row in heads(replace(profile, english=BERT)):
        if row.setup.added is None:
            yield replace(row, tier=MAIN)


def ratings(profile: Profile) -> Iterator[Row]:
    """sst5 stands in for the film reviews, and product reviews for Yelp's."""
    products = _first_stage(profile, "vader-amazon-1rater", "hconv")
    films = _setup(profile, "sst5", profile.rating_rows, head="hconv")
    films = films.but(pretrained=products, added="ratings", added_rows=profile.rating_rows)
    yield Row("BASE", products.but(tested_on="sst5"), "0.791 ± 0.010")
    yield Row("FT", films, "0.810 ± 0.006")
    yield Row("FT + DIS", _with(films, name="two-step", tolerance=0.75), "0.815 ± 0.005")


def two_datasets(profile: Profile) -> Iterator[Row]:
    stsb = _first_stage(profile, "stsb")
    yield Row("stsb", stsb, "0.900")
    for size, rows, tier, published in [
        ("sick", profile.rows, OTHER, ["0.901", "0.903", "0.886", "0.889"]),
        ("3,000 of sick", min(3000, profile.rows), EXTRA, ["0.900", "0.901", "0.874", "0.888"]),
    ]:
        joint = stsb.but(added="sick", added_rows=rows)
        separate = _first_stage(profile, "sick").but(rows=rows, pretrained=stsb, tested_on="stsb")
        for at, (manner, setup) in enumerate([("joint", joint), ("separate", separate)]):
            discarding = _with(setup, name="two-step", tolerance=0.75)
            yield Row(f"+ {size}, {manner}", setup, published[2 * at], tier)
            yield Row(f"+ {size}, {manner}, DIS", discarding, published[2 * at + 1], tier)


def mined_pairs(profile: Profile) -> Iterator[Row]:
    """Neither set has validation rows with true labels, so the last epoch's model is tested."""
    layers = ["baseline", "noise-layer"]
    # ParaBank's pairs are long, and take three times as long to train on.
    for title, changes, methods, tiers in [
        ("opusparcus-en", {}, layers, {5: OTHER, 40: MAIN}),
        ("opusparcus-en misaligned", {"misaligned": True}, layers, {40: OTHER}),
        ("parabank-scored", {}, [*layers, "confidence-layer"], {5: OTHER, 40: OTHER}),
    ]:
        for percent, name in product(range(5, 45, 5), methods):
            options = {"name": name, "early_stopping": False}
            setup = _setup(profile, title.split()[0], profile.mined_rows, **options)
            setup = setup.but(noise=percent / 100, **changes)
            yield Row(f"{title}, {percent}%, {name}", setup, tier=tiers.get(percent, EXTRA))
            if (title, percent, name) == ("opusparcus-en", 40, "noise-layer"):
                quicker = _with(setup, layer_learning_rate=0.1)
                yield Row(f"{title}, {percent}%, {name}, Q at 0.1", quicker, tier=MAIN)


def mined_sweep(profile: Profile) -> Iterator[Row]:
    """The slides' conditions: enough pairs and epochs that plain training memorises the false."""
    for misaligned, percent, name in product((False, True), SWEEP, ("baseline", "noise-layer")):
        options = {"name": name, "early_stopping": False, "epochs": profile.sweep_epochs}
        setup = _setup(profile, "opusparcus-en", profile.sweep_rows, batch_size=32, **options)
        setup = setup.but(noise=percent / 100, misaligned=misaligned)
        title = f"{'misaligned' if misaligned else 'real'}, {percent}%, {name}"
        yield Row(title, setup, tier=MAIN if misaligned and percent == max(SWEEP) else OTHER)


def mined_longer(profile: Profile) -> Iterator[Row]:
    for row in mined_sweep(profile):
        if row.tier == MAIN:
            yield Row(row.name, _with(row.setup, epochs=2 * profile.sweep_epochs))


# In the order they are run.
EXPERIMENTS: dict[str, tuple[str, Callable[[Profile], Iterator[Row]]]] = {
    "table-3-40": ("Table 3: strategies at 40% corruption", partial(strategies, 0.4)),
    "mined-pairs": ("Mined pairs as the noise rises", mined_pairs),
    "mined-sweep": ("Mined pairs, trained until they are memorised", mined_sweep),
    "mined-longer": ("Mined pairs, for twice as many epochs", mined_longer),
    "table-3-20": ("Table 3: strategies at 20% corruption", partial(strategies, 0.2)),
    "table-7": ("Table 7: ratings with converted labels", ratings),
    "table-8": ("Table 8: stsb with sick", two_datasets),
    "table-6": ("Table 6: heads and synthetic pairs", heads),
    "table-6-bert": ("Table 6 on BERT-base", heads_on_bert),
    "figure-1": ("Figure 1: memorisation", memorisation),
    "table-2": ("Table 2: regularisers at 40% corruption", regularisers),
    "table-4": ("Table 4: translation quality", quality),
}
