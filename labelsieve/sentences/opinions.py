"""What second opinions say of a file. Their figures are estimates, and are called so."""

from labelsieve.schemas.opinions import JudgeUsage, OpinionSource
from labelsieve.schemas.summary import Summary
from labelsieve.sentences.figures import count, percent

JUDGE = "judge"


def name(source: str) -> str:
    return "The judge" if source == JUDGE else f"The column “{source}”"


def lines(summary: Summary) -> list[str]:
    usage = [about_usage(summary.judge)] if summary.judge else []
    return [*map(about_source, summary.opinions), *usage]


def about_source(source: OpinionSource) -> str:
    gave = f"{name(source.source)} gave {count(source.votes, 'opinion')}"
    if not source.votes:
        return f"{gave}."
    if not source.used:
        return f"{gave}, which seem no better than chance and were ignored."
    if source.accuracy is None:
        return f"{gave}."
    said = f"{gave}, of which about {percent(source.accuracy)} seem right."
    if source.noise is None:
        return said
    whose = "the judge's" if source.source == JUDGE else "that column's"
    return (
        f"{said} By them, about {percent(source.noise)} of the labels are wrong: "
        f"that is {whose} estimate, and not an audit's."
    )


def about_usage(usage: JudgeUsage) -> str:
    tokens = usage.prompt_tokens + usage.completion_tokens
    said = f"This job made {count(usage.calls, 'call')} to {usage.model}"
    said += f", of {count(tokens, 'token')} in all." if tokens else "."
    if usage.reused:
        said += f" It reused {count(usage.reused, 'stored answer')}."
    if usage.failed:
        said += f" {count(usage.failed, 'row')} got no answer."
    return said
