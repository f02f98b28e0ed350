"""Datasets for the pages. They bring their own predictions, so no encoder has to run."""

import json
import random

from tests.support import samples

CLASSES = {"cooking": "طبخ", "football": "<b>football</b>", "weather": 'wet & "cold"'}
PREDICTED = {"text": "text", "label": "label", "predictions": [*CLASSES.values()], "rater": "rater"}

ARABIC = "أين طلبي؟ دفعت 25 دولاراً عبر PayPal ولم يصل شيء!"
MARKUP = '<img src="/x" onerror="document.title=1"><script>document.title=1</script> {{ 7 * 7 }}'
BROKEN = "half an emoji \ud83d, a NUL \0, and " + "a-word-with-no-end" * 30


def awkward_rows():
    """The texts and the rater of the three wrong rows are what breaks careless pages."""
    rows = samples.topics()
    for row in rows:
        gold = row.pop("gold")
        row |= {"label": CLASSES[row["label"]], "rater": "careful"}
        row |= {name: 0.96 if topic == gold else 0.02 for topic, name in CLASSES.items()}
    for number, text in zip(samples.WRONG_ROWS, (ARABIC, MARKUP, BROKEN), strict=True):
        rows[number] |= {"text": text, "rater": "<i>hasty</i>"}
    return rows


def scored_pairs():
    return [
        {
            "a": row["text"],
            "b": row["text"].replace("was", "seemed", 1),
            "label": round(row["label"]),
            "guess": row["gold"],
        }
        for row in samples.ratings()
    ]


TWINS = ("cooking", "<i>kitchen</i>")
FAULTY = {"text": "text", "label": "label", "predictions": [*TWINS, "football", "weather"]}
COPIED, COPIES, LEAKED, LEAK, JUNK = 1, range(240, 245), 2, 245, 246


def faulty_rows():
    """Cooking has two names. Rows 200 to 239 are test rows, and row 202 has a wrong label."""
    rows, chance = samples.topics(240), random.Random(0)
    rows[202]["label"] = "weather"
    for number, row in enumerate(rows):
        row["split"] = "test" if number >= 200 else "train"
    rows += [dict(rows[COPIED]) for _ in COPIES]
    rows += [rows[LEAKED] | {"split": "test"}, rows[4] | {"text": "<div><br/></div>"}]
    for row in rows:
        gold, lean = row.pop("gold"), chance.uniform(-0.05, 0.05)
        row |= {name: 0.94 if name == gold else 0.02 for name in FAULTY["predictions"]}
        if gold == "cooking":
            row |= {TWINS[0]: 0.48 + lean, TWINS[1]: 0.48 - lean}
        if row["label"] == "cooking":
            row["label"] = chance.choice(TWINS)
    return rows


RATERS = ("ann", "bo", "cy", "<b>dice</b>")


def rated_items():
    """A column for each rater. The last answers at random, and every tenth item splits them."""
    rows, chance = [], random.Random(0)
    for number, row in enumerate(samples.topics(90)):
        gold, *others = sorted(samples.TOPICS, key=lambda topic: topic != row["gold"])
        votes = [gold, gold, gold] if number % 10 else [gold, *others]
        votes.append(chance.choice([*samples.TOPICS]))
        rows.append({"text": row["text"], **dict(zip(RATERS, votes, strict=True))})
    return rows


def tagged_rows():
    """Each row has the classes of its two sentences, but row 7 lacks one and row 31 has a third."""
    firsts, seconds = samples.topics(150), samples.topics(151, seed=1)[1:]
    rows = [
        {"text": f"{a['text']} {b['text']}", "label": [a["gold"], b["gold"]]}
        if number % 2
        else {"text": a["text"], "label": [a["gold"]]}
        for number, (a, b) in enumerate(zip(firsts, seconds, strict=True))
    ]
    for row, wrong in ((rows[7], ["football"]), (rows[31], [*samples.TOPICS])):
        row |= {"label": wrong, "checked": row["label"]}
    return rows


def as_jsonl(rows):
    return "\n".join(map(json.dumps, rows)).encode()
