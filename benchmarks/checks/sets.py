"""Public sets with faults planted in them. What was planted is kept beside the examples."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks import data
from benchmarks.detection import sets
from labelsieve.schemas.examples import Examples

GIVEN = "banking77-planted"
"""It comes with its faults planted."""
DONORS = {
    "trec": "sst5",
    "noisyag-med": "banking77",
    "sst5": "trec",
    "stsb": "medical-cause-distant",
}
"""The sets to plant in, and where the outliers of each come from."""
CLEAN = (
    "banking77",
    "trec",
    "noisyag-med",
    "sst5-classes",
    "stsb",
    "sick",
    "vader-tweets-1rater",
    "politeness-1rater",
    "mlqe-roen",
    "yoruba",
)
"""Nothing is planted in these. They have some faults of their own."""

_MIXED = (
    *CLEAN[:8],
    "trec-weak",
    "semeval-llm",
    "opusparcus-en",
    "parabank-scored",
    "vader-amazon-1rater",
    "medical-cause-distant",
    "tweet-emoji-100k",
)
_ROWS, _HELD_OUT_SHARE, _COPIES, _OUTLIERS = 4000, 0.2, 60, 40

# Model-written.
_JUNK = (
    "N/A",
    "null",
    "[removed]",
    "#VALUE!",
    "TODO",
    "xxx",
    "(no text)",
    "-",
    "?!?!",
    "0",
    "48213 99",
    "asdf asdf asdf",
    "Lorem ipsum dolor sit amet, consectetur adipiscing elit",
    "<p>&nbsp;</p>",
    "{{ message.body }}",
    '<a href="/home"><img src="logo.png"></a>',
    "[object Object]",
    "https://example.com/a/81?x=2",
    "aaaaaaaaaaaaaaaa",
    "bla bla bla bla bla",
    "Ã¢â‚¬Å“Ã©Ã¨ Ã¢â‚¬â„¢",
    "Ich habe den Zug verpasst und komme heute etwas später",
    "¿Dónde puedo comprar un billete para el tren de mañana?",
    "Je ne sais pas pourquoi le magasin est fermé aujourd'hui",
    "Сегодня вечером в городе ожидается сильный дождь",
    "今天下午我们去公园散步吧",
)
_KEYS = ("asdfghjkl", "qwertyuiop", "abcdefghijklmnopqrstuvwxyz", "0123456789abcdef")


@dataclass(frozen=True)
class Planted:
    examples: Examples
    faults: NDArray[np.str_]
    """A kind of issue, `source` for a row that was copied, or empty."""
    twins: tuple[str, ...] = ()


def load(folder: Path, name: str) -> Planted:
    if name != GIVEN:
        return _plant(sets.load(folder, name).examples, sets.load(folder, DONORS[name]).examples)
    columns = data.read_columns(folder.parent / "more-data" / name / "train.csv")
    held_out = np.array(columns["split"]) == "test"
    examples = replace(sets.load(folder, name).examples, held_out=held_out)
    return Planted(examples, np.array(columns["planted"]), ("card_arrival", "card_not_here_yet"))


def mixture(folder: Path, rows: int) -> Examples:
    """Distinct English texts of many kinds, shuffled. A text's label is the set that it is from."""
    sources: dict[str, int] = {}
    for label, name in enumerate(_MIXED):
        texts = sets.load(folder, name).examples.texts
        sources |= {text: label for row in texts for text in row if text not in sources}
    chosen = list(sources)[:rows]
    labels = np.array([sources[text] for text in chosen], float)
    examples = Examples("class", [(text,) for text in chosen], labels, _MIXED)
    return examples.take(np.random.default_rng(0).permutation(rows))


def _plant(clean: Examples, donor: Examples) -> Planted:
    random = np.random.default_rng(0)
    base = clean.take(random.permutation(len(clean))[:_ROWS])
    labels, classes, twins = base.labels.copy(), base.classes, base.classes[:0]
    if classes:
        labels[(labels == 1) & (random.random(len(labels)) < 0.5)] = len(classes)
        twins = (classes[1], f"{classes[1]} again")
        classes += twins[1:]

    sources = range(2 * _COPIES)
    mashed = [_mash(keys, random) for keys in _KEYS for _ in range(4)]
    added = [(_edit(base.texts[row][0], random), *base.texts[row][1:]) for row in sources]
    added += [donor.texts[row] for row in random.permutation(len(donor))[:_OUTLIERS]]
    added += [(text, *base.texts[-row][1:]) for row, text in enumerate([*_JUNK, *mashed], 1)]
    counts = (len(sources), len(base) - len(sources), _COPIES, _COPIES, _OUTLIERS)
    faults = np.repeat(
        ["source", "", "duplicate", "leak", "outlier", "junk"], [*counts, len(_JUNK) + len(mashed)]
    )
    labels = np.concatenate(
        [labels, labels[sources], random.choice(labels, len(added) - len(sources))]
    )
    held_out = (faults == "leak") | (faults == "") & (random.random(len(faults)) < _HELD_OUT_SHARE)
    examples = Examples(base.task, [*base.texts, *added], labels, classes, held_out=held_out)
    order = random.permutation(len(faults))
    return Planted(examples.take(order), faults[order], twins)


def _mash(keys: str, random: np.random.Generator) -> str:
    lengths = random.integers(6, 14, random.integers(1, 4))
    return " ".join("".join(random.choice(list(keys), length)) for length in lengths)


def _edit(text: str, random: np.random.Generator) -> str:
    at, words = int(random.integers(1, max(len(text) - 1, 2))), text.split()
    word = int(random.integers(len(words)))
    edits: list[Callable[[], str]] = [
        lambda: text,
        text.upper,
        lambda: text[:at] + text[at + 1 :],
        lambda: text[: at - 1] + text[at] + text[at - 1] + text[at + 1 :],
        lambda: f"FW: {text}",
        lambda: f"{text} Many thanks!",
        lambda: " ".join(words[:word] + words[word + 1 :]),
    ]
    return edits[random.integers(len(edits))]()
