"""Small generated datasets whose wrong rows are known."""

import csv
import io
import random

TOPICS = {
    "cooking": (
        ["Simmer", "Bake", "Chop", "Season", "Fry", "Roast"],
        ["the onions", "the potatoes", "the chicken", "the mushrooms", "the carrots"],
        ["with garlic and butter.", "in a hot oven.", "before serving dinner.", "in olive oil."],
    ),
    "football": (
        ["The striker", "The goalkeeper", "The referee", "The captain", "The winger", "The coach"],
        [
            "scored a goal",
            "gave away a penalty",
            "took a corner",
            "saved a free kick",
            "was offside",
        ],
        ["in the second half.", "in the cup final.", "in extra time.", "in the league match."],
    ),
    "weather": (
        ["Heavy rain", "Thick fog", "Light snow", "A thunderstorm", "Strong wind", "Hard frost"],
        ["is forecast", "will spread", "is expected", "should clear", "may return"],
        ["across the north tonight.", "by tomorrow morning.", "on the coast.", "this weekend."],
    ),
}
WRONG_ROWS = (7, 31, 62)
OPINIONS = {1: ["awful", "bad", "poor", "dull"], 5: ["great", "good", "fine", "nice"]}
THINGS = ["film", "book", "meal", "room", "song", "game", "trip", "show"]


def topics(rows=120, seed=0):
    """Rows of id, text, label and gold. The labels of `WRONG_ROWS` are wrong."""
    rng, names, texts = random.Random(seed), list(TOPICS), {}
    while len(texts) < rows:
        gold = names[len(texts) % 3]
        texts.setdefault(" ".join(rng.choice(part) for part in TOPICS[gold]), gold)
    return [
        {
            "id": f"{row:03}",
            "text": text,
            "label": names[(row + 1) % 3] if row in WRONG_ROWS else gold,
            "gold": gold,
        }
        for row, (text, gold) in enumerate(texts.items())
    ]


def ratings(rows=120, seed=0):
    """As `topics`, with scores near 1 or 5, in words that the tiny encoder knows."""
    rng, made, texts = random.Random(seed), [], set()
    while len(made) < rows:
        row = len(made)
        end = (1, 5)[row % 2]
        first, second = rng.sample(OPINIONS[end], 2)
        text = f"the {rng.choice(THINGS)} was {first} and the {rng.choice(THINGS)} was {second}"
        gold = round(end + rng.uniform(0, 0.4) * (1 if end == 1 else -1), 1)
        if text not in texts:
            texts.add(text)
            label = round(6 - gold, 1) if row in WRONG_ROWS else gold
            made.append({"id": f"{row:03}", "text": text, "label": label, "gold": gold})
    return made


def as_csv(rows, without=("gold",)):
    file = io.StringIO()
    names = [name for name in rows[0] if name not in without]
    writer = csv.DictWriter(file, names, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue().encode()


def read_csv(content, **dialect):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""), **dialect))
