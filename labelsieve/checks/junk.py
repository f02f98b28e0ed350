"""Rows that hold no real text: placeholders, markup, gibberish, or a stray language.

What is junk depends on the dataset. A trait that many of a column's texts have, or most of a
class's, is what the dataset is about, and marks none of them.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.checks.characters import split_words
from labelsieve.checks.parameters import PARAMETERS
from labelsieve.checks.results import FoundIssue
from labelsieve.checks.rows import Rows
from labelsieve.checks.spelling import Spelling
from labelsieve.checks.spread import as_score

Trait = tuple[str, Floats]
"""The end of a reason, and a score for each text: 0 if it lacks the trait."""

_READ_CHARACTERS = 300
"""Enough to tell a text's language and spelling."""
_MAX_MARKUP_CHARACTERS = 20_000
_MIN_TEXTS = 15
_MIN_LETTERS = 6
_MIN_SENTENCE_WORDS = 4
_LANGUAGE_SAMPLE = 100

_PLACEHOLDER = re.compile(
    r"[\W_]*(n/?a|null|none|nil|nan|undefined|tb[ad]|todo|deleted|removed|redacted|placeholder|"
    r"x{3,}|((test(ing)?|asdf|qwerty|foo|bar)[\W\d]*)+|lorem ipsum\b.*)[\W_]*"
    r"|#(ref|value|name|num|null|div/0|spill|error)[!?]"
    r"|\[[\w .-]{1,30}\]|[$%]?\{+[\w .-]{1,40}\}+|\((no|empty|blank)\b[\w ]{0,20}\)",
    re.IGNORECASE | re.DOTALL,
)
_TAG = re.compile(
    r"<(script|style)\b.{0,5000}?</\1>|<[/!?]?[a-z-][^<>]*>|&#?\w{1,8};", re.IGNORECASE | re.DOTALL
)
_LINK = re.compile(r"https?://\S+|www\.\S+")
_HANDLE = re.compile(r"[@#]\w+")
_MISDECODED = re.compile("(?:[ÃÂÐÑâ][\x80-\xbfŒ-ž‘-™ƒˆ˜]{1,2})|[\ufffd\x00-\x08\x0e-\x1f]")
_EMOTICON = re.compile(r"[:;=]-?[()]|<3")
_REPEATED = re.compile(r"(.{1,20}?)\1{3,}")


def find_junk(rows: Rows) -> Iterator[FoundIssue]:
    found: dict[int, FoundIssue] = {}
    columns = list(zip(*rows.examples.texts, strict=True))
    training = np.flatnonzero(~rows.held_out)
    teachers = np.sort(training[np.unique(rows.copies.wordings[training], return_index=True)[1]])
    for place, column in enumerate(columns, 1):
        subject = "The text" if len(columns) == 1 else f"Text {place}"
        numbers: dict[str, int] = {}
        text_of_row = np.array([numbers.setdefault(text, len(numbers)) for text in column])
        for reason, scores in _traits(list(numbers), np.unique(text_of_row[teachers])):
            of_row = scores[text_of_row]
            for row in np.flatnonzero(_unusual(of_row > 0, teachers, rows)).tolist():
                issue = FoundIssue(row, "junk", float(of_row[row]), f"{subject} {reason}.")
                found.setdefault(row, issue)
    yield from found.values()


def _unusual(has: Bools, teachers: Ints, rows: Rows) -> Bools:
    """`teachers` has one training row for each wording, so copies make nothing usual."""
    few = min(PARAMETERS.usual_texts, len(teachers) / 4)
    if has[teachers].sum() > max(few, PARAMETERS.usual_share * len(teachers)):
        return np.zeros_like(has)
    labels = np.unique(rows.examples.labels, return_inverse=True)[1]
    sizes = np.bincount(labels[teachers], minlength=len(has))
    counts = np.bincount(labels[teachers], has[teachers], len(has))
    return np.asarray(has & (counts <= np.maximum(few, sizes / 2))[labels])


def _traits(texts: Sequence[str], usual: Ints) -> Iterator[Trait]:
    """The plainest first. An empty text, as one of a pair may be, has no words."""
    texts = [text.strip()[:_MAX_MARKUP_CHARACTERS] for text in texts]
    prose = [_LINK.sub(" ", _TAG.sub(" ", text)).strip() for text in texts]
    for reason, test in _RULES:
        yield reason, np.fromiter(map(test, texts, prose), float, len(texts))

    words = [_words(text[:_READ_CHARACTERS]) for text in prose]
    letters = np.array([sum(map(len, each)) for each in words])
    usual = usual[letters[usual] > 0]
    if len({" ".join(words[at]) for at in usual}) < _MIN_TEXTS:
        return
    spelling = Spelling(words, usual)
    strange = (spelling.familiar <= PARAMETERS.max_familiar_words) & (letters >= _MIN_LETTERS)
    # Names are in every language.
    sentences = {at: _words(_without_names(prose[at])) for at in np.flatnonzero(strange).tolist()}
    yield "is in another language than the rest", _stray_language(words, sentences, usual)
    yield "looks like gibberish", _gibberish(spelling, strange & (spelling.familiar == 0))


def _is_placeholder(text: str, prose: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(text[:_READ_CHARACTERS]))


def _is_markup(text: str, prose: str) -> bool:
    """A real sentence in tags is not junk, however long the tags are."""
    if text == prose:
        return False
    if not _has_words(text, prose):
        return True
    short = len(split_words(prose)) < _MIN_SENTENCE_WORDS
    return short and 4 * len(prose) < len(_LINK.sub("", text))


def _has_words(text: str, prose: str) -> bool:
    """An emoji can be a whole message."""
    return any(each.isalpha() or unicodedata.category(each) == "So" for each in prose) or bool(
        _EMOTICON.search(prose)
    )


def _is_misdecoded(text: str, prose: str) -> bool:
    return 2 * len(_MISDECODED.sub("", text)) < len(text)


def _is_repetition(text: str, prose: str) -> bool:
    letters = "".join(prose[:_READ_CHARACTERS].casefold().split())
    return letters.isalpha() and bool(_REPEATED.fullmatch(letters))


_RULES = (
    ("is a placeholder", _is_placeholder),
    ("is markup or a link, with hardly any words", _is_markup),
    ("was garbled by a wrong encoding", _is_misdecoded),
    ("has no words", lambda text, prose: text == prose and not _has_words(text, prose)),
    ("only repeats itself", _is_repetition),
)


class _Separators(dict[int, int]):
    """A table for `str.translate` that turns all but letters, their marks and digits to spaces."""

    def __missing__(self, code: int) -> int:
        return self.setdefault(code, code if unicodedata.category(chr(code))[0] in "LMN" else 32)


_SEPARATORS = _Separators()


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", _HANDLE.sub(" ", text)).casefold()
    words = split_words(plain.translate(_SEPARATORS))
    return [word for word in words if not word.isdigit()]


def _without_names(text: str) -> str:
    first, *rest = text[:_READ_CHARACTERS].split()
    return " ".join([first, *(word for word in rest if word.isupper() or not word[0].isupper())])


def _gibberish(spelling: Spelling, suspects: Bools) -> Floats:
    scores, limit = np.zeros(len(suspects)), PARAMETERS.gibberish_deviations
    asked = np.flatnonzero(suspects)
    scores[asked] = [as_score(odd, limit) * (odd > limit) for odd in spelling.oddness(asked)]
    return scores


def _stray_language(
    words: Sequence[Sequence[str]], suspects: Mapping[int, Sequence[str]], usual: Ints
) -> Floats:
    """The identifier is slow, and often wrong on short texts, so it sees only the suspects."""
    scores = np.zeros(len(words))
    asked = [at for at, each in suspects.items() if len(each) >= _MIN_SENTENCE_WORDS]
    if not asked:
        return scores
    import py3langid  # It loads its model on first use.

    sample = usual[:: len(usual) // _LANGUAGE_SAMPLE + 1]
    counts = Counter(py3langid.classify(" ".join(words[at]))[0] for at in sample)
    least = min(PARAMETERS.usual_share * len(sample), max(counts.values()))
    own = [language for language, count in counts.items() if count >= least]
    for at in asked:
        text = " ".join(suspects[at])
        odds = dict(py3langid.rank(text))
        lead = (max(odds.values()) - max(odds[each] for each in own)) / math.sqrt(len(text))
        if lead > PARAMETERS.language_lead:
            scores[at] = as_score(lead, PARAMETERS.language_lead)
    return scores
