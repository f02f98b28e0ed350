"""Datasets for the pages. They bring their own predictions, so no encoder has to run."""

import json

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


def as_jsonl(rows):
    return "\n".join(map(json.dumps, rows)).encode()
