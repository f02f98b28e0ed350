"""What goes with a job or a dataset, to say before it is deleted."""

from collections.abc import Callable, Sequence

from labelsieve.prose import join_phrases
from labelsieve.schemas.audits import Audit
from labelsieve.schemas.datasets import Dataset, Work
from labelsieve.schemas.jobs import Job
from labelsieve.sentences.figures import count


def work_in_words(work: Work) -> str:
    """Such as "3 decisions and 1 job". Empty where there is none."""
    counts = {
        "decision": work.decisions,
        "job": work.jobs,
        "audit": work.audits,
        "verdict": work.verdicts,
    }
    return join_phrases([count(number, noun) for noun, number in counts.items() if number])


def lost_with_dataset(dataset: Dataset) -> list[str]:
    if (work := dataset.work) is None:
        return ["Its jobs and decisions are deleted with it."]
    lost = [f"That also deletes {words}."] if (words := work_in_words(work)) else []
    if work.needed_by:
        jobs = count(len(work.needed_by), "unfinished job")
        lost.append(f"{jobs} on other data will fail without it: {', '.join(work.needed_by)}.")
    return lost


def lost_with_job(
    job: Job, others: Sequence[Job], audit_of: Callable[[str], Audit | None]
) -> list[str]:
    """`others` has the jobs of its dataset, and every job that is queued."""
    lost = []
    audit = audit_of(job.id) if job.kind in ("clean", "refine") and job.summary else None
    sharing = sum(
        audit is not None and (own := audit_of(each.id)) is not None and own.job_id == audit.job_id
        for each in _refined_from(job, others)
    )
    refined = f"{count(sharing, 'job')} refined from it"
    if audit is not None and audit.job_id == job.id:
        shared = f", for this job and for {refined}" if sharing else ""
        lost.append(
            f"That also deletes its audit ({audit.answered:,} of {count(audit.size, 'row')} "
            f"answered) and the audit's estimate{shared}."
        )
    elif audit is not None and sharing:
        lost.append(f"{refined} will lose the audit of job {audit.job_id}.")
    verdicts = {each.id for each in others if each.kind == "verdict" and each.parent_id == job.id}
    if verdicts:
        lost.append(f"It takes {count(len(verdicts), 'verdict')} with it.")
    waiting = {
        each.id
        for each in others
        if each.state == "queued"
        and job.id in (each.spec.pretrain_job_id, each.kind == "predictions" and each.parent_id)
    }
    if waiting:
        lost.append(f"{count(len(waiting), 'queued job')} will fail without its model.")
    if checking := sum(each.spec.reference_job_id == job.id for each in others):
        lost.append(f"{count(checking, 'queued job')} will fail without its rows.")
    return lost


def _refined_from(job: Job, others: Sequence[Job]) -> list[Job]:
    """At any remove, and only those with results."""
    children = [j for j in others if j.parent_id == job.id and j.kind == "refine" and j.summary]
    return [each for child in children for each in (child, *_refined_from(child, others))]
