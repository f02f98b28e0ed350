"""What columns tend to be called."""

import re
import unicodedata

ADDED_COLUMNS = ("sieve_given", "sieve_suggested", "sieve_p_wrong", "sieve_flagged", "sieve_source")
ISSUES_COLUMN = "sieve_issues"
"""Added only when asked for."""
OWN_COLUMNS = (*ADDED_COLUMNS, ISSUES_COLUMN)
"""Those that a second cleaning replaces."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


TEXT = _set(
    "text texts sentence sent utterance content body message msg review comment tweet post "
    "document doc question query prompt input premise passage paragraph sms feedback transcript "
    "phrase texte texto testo tekst satz frase kommentar nachricht commentaire comentario "
    "текст 文本 テキスト"
)
LESSER_TEXT = _set(
    "title headline subject summary description abstract article answer response hypothesis "
    "translation original note notes email snippet"
)
REPLY = _set("answer reply response resolution")
LABEL = _set("label labels target y annotation etiqueta etiquette rotulo метка 标签 ラベル")
LESSER_LABEL = _set("type kind is output typ tipo тип")
NOMINAL = _set(
    "class category intent topic tag genre cat cats klasse kategorie classe categorie categoria "
    "clase класс категория 类别"
)
"""Names of classes that are never amounts."""
CLASS = NOMINAL | _set(
    "sentiment emotion polarity stance choice choices duplicate spam toxic paraphrase entailment "
    "judgment"
)
SCORE = _set(
    "score scores rating stars star similarity sim relatedness grade quality relevance overall "
    "mean zmean valence toxicity intensity bewertung sterne puntuacion nota оценка"
)
ID = _set("id ids idx index uid uuid guid key row no nr num nummer unnamed pk 编号")
TIME = _set(
    "date time timestamp ts created updated year month day datum jahr monat fecha annee дата 日期"
)
RATER = _set(
    "rater annotator annot worker labeler labeller coder judge reviewer contributor turker "
    "assessor grader expert"
)
ITEM = _set("item task hit unit example sample instance hash")
PREDICTED = _set("pred predicted prediction predictions")
_ABOUT_THE_ROW = _set(
    "gold verified true truth confidence conf weight prob probability proba rater annotator worker "
    "labeler labeller author user username by group split fold batch sieve url link path file "
    "filename source lang language count length len version project parse country city region "
    "zip autor auteur автор"
)
SPELLING = _set(
    "text txt name names id ids idx index str string code num number int encoded enc desc "
    "description value numeric"
)
"""Words that tell how a label is spelt, and not which label it is."""
PLURALS = _set("annotations answers spans tags topics categories classes intents emotions genres")
BOOKKEEPING = ID | TIME | PREDICTED | _ABOUT_THE_ROW
PAIRS = (
    ("premise", "hypothesis"),
    ("text", "hypothesis"),
    ("sentence", "hypothesis"),
    ("context", "hypothesis"),
    ("question", "answer"),
    ("question", "sentence"),
    ("question", "passage"),
    ("query", "passage"),
    ("query", "document"),
    ("prompt", "response"),
    ("source", "target"),
    ("source", "translation"),
    ("original", "translation"),
    ("original", "paraphrase"),
    ("src", "tgt"),
    ("src", "mt"),
    ("reference", "candidate"),
    ("reference", "hypothesis"),
    ("anchor", "positive"),
    ("claim", "evidence"),
    ("1", "2"),
    ("a", "b"),
    ("left", "right"),
    ("first", "second"),
)
"""Words that tell the first text of a pair from the second."""

_TRAINING = _set("train training trainset trn")
_HELD_OUT = _set(
    "test testing testset tst dev devel development devtest val valid validate validation eval "
    "evaluation holdout heldout held"
)

_JOINED_ID = re.compile(
    r"\b(user|customer|product|item|order|ticket|tweet|post|review|doc|pair|session|thread|author"
    r"|worker|annotator|rater|movie|row|hit|task|unit)(?=id\b)|\B(?=nummer\b)"
)
_KNOWN = TEXT | LESSER_TEXT | LABEL | CLASS | SCORE | ID | _set("gold date")


def words_of(name: str) -> list[str]:
    """`reviewText_2` has the words `review`, `text` and `2`, and `userid` has `user` and `id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", spaced))
    words = re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFC", bare).casefold())
    return _JOINED_ID.sub(r"\g<0> ", " ".join(words)).split()


def is_held_out(split: str) -> bool | None:
    """By a split's name, such as `train` or `test_matched`. None if the name does not say."""
    words = words_of(split)
    if not _TRAINING.isdisjoint(words):
        return False
    return None if _HELD_OUT.isdisjoint(words) else True


def is_known_name(text: str) -> bool:
    if len(text) > 40 or text.endswith((".", "!", "?")):
        return False
    words = words_of(text)
    return 0 < len(words) <= 3 and not _KNOWN.isdisjoint(words)
