"""What a job found and how far to trust it. No sentence claims more than the model's skill."""

from labelsieve.schemas.common import Strategy
from labelsieve.schemas.jobs import Job
from labelsieve.schemas.summary import Summary
from labelsieve.sentences import crowds
from labelsieve.sentences.figures import count, percent

LEVELS = {"likely_wrong": "likely wrong", "worth_a_look": "worth a look"}


def is_reliable(summary: Summary) -> bool:
    return summary.skill not in ("weak", "none")


def checked_nothing(summary: Summary) -> bool:
    return summary.noise is None or summary.skill == "none"


def headline(summary: Summary) -> str:
    if summary.crowd:
        return crowds.headline(summary.crowd, crowds.plain_vote(summary))
    flagged, likely, usable = summary.flagged, summary.likely_wrong, f"{summary.usable:,}"
    if not flagged:
        if summary.skill == "none":
            return "The labels could not be checked."
        if summary.skill == "weak":
            return f"The {count(summary.usable, 'label')} could only be ranked."
        if summary.usable == 1:
            return "The label does not stand out as wrong."
        return f"None of the {usable} labels stands out as wrong."
    if summary.usable == 1:
        return f"The label is {'likely wrong' if likely else 'worth a look'}."
    if likely is None:
        return f"{flagged:,} of {usable} labels {'looks' if flagged == 1 else 'look'} wrong."
    if not likely:
        return f"{flagged:,} of {usable} labels {_are(flagged)} worth a look."
    rest = flagged - likely
    more = f", and {rest:,} more {_are(rest)} worth a look" if rest else ""
    return f"{likely:,} of {usable} labels {_are(likely)} likely wrong{more}."


def about_skill(summary: Summary) -> str:
    """Empty where the model can be relied on."""
    if summary.skill == "none":
        return "The model could not learn this task, so it cannot tell wrong labels from right."
    if summary.skill == "weak":
        return (
            "The model can barely learn this task, so the rows are only ranked, most suspect "
            "first. Take none of its suggestions without a look."
        )
    return ""


def about_repairs(summary: Summary) -> str:
    """Empty where there is nothing to repair, or the model cannot be relied on to do it."""
    if summary.crowd:
        return "The consensus weighs each rating by its rater's record."
    flagged, repairable = summary.flagged, summary.repairable
    if not flagged or not is_reliable(summary):
        return ""
    if not repairable:
        return "No suggestion is sure enough to take without a look."
    if repairable == flagged:
        return f"{'It' if flagged == 1 else 'Each'} can be repaired as suggested."
    rest = flagged - repairable
    needs = "needs" if rest == 1 else "need"
    return f"{repairable:,} can be repaired as suggested, and {rest:,} {needs} a person's eye."


def about_noise(summary: Summary) -> str:
    if (noise := summary.noise) is None:
        return ""
    labels = f"{crowds.plain_vote(summary)} labels" if summary.crowd else "labels"
    if noise.low is not None and noise.high is not None:
        return (
            f"The audit puts the share of wrong {labels} at {percent(noise.value)} "
            f"(95% interval: {percent(noise.low)} to {percent(noise.high)})."
        )
    if not is_reliable(summary):
        return "Only an audit can tell how many labels are wrong."
    return (
        f"The model guesses that {percent(noise.value)} of the {labels} are wrong. That can be "
        "far too low where errors follow a pattern, and far too high on a hard task; an "
        "audit measures it."
    )


def risk(summary: Summary, strategy: Strategy | None) -> str:
    """A warning where a file would be changed on the word of a model that is not reliable."""
    rows, done = {
        "repair": (summary.repairable, "relabels"),
        "discard": (summary.flagged, "leaves out"),
        "resample": (summary.flagged, "replaces"),
        "smooth": (summary.usable, "rescores"),
        "consensus": (summary.repairable, "relabels"),
    }.get(strategy or "", (0, ""))
    if is_reliable(summary) or not rows:
        return ""
    return (
        f"The strategy “{strategy}” {done} up to {count(rows, 'row')} on the word of a model "
        "that has barely learnt this task, and may make the file worse."
    )


def options(job: Job) -> dict[str, object]:
    """The method's options that are not at their defaults."""
    return job.spec.method.model_dump(exclude={"name"}, exclude_defaults=True, warnings=False)


def _are(rows: int) -> str:
    return "is" if rows == 1 else "are"
