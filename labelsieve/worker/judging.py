"""Makes a job's judge, in the child process."""

import json
from typing import TYPE_CHECKING

from labelsieve.models.judge.prompt import Prompt
from labelsieve.models.judge.server import JudgeServer
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.opinions import JudgeAnswer
from labelsieve.worker.job_input import JobInput

if TYPE_CHECKING:
    from labelsieve.models.judge.judge import Judge


def judge_for(job_input: JobInput, examples: Examples) -> "Judge | None":
    """A verdict's judge has no budget, so it only repeats the answers that are stored."""
    spec, settings = job_input.spec, job_input.settings
    if spec.judge is None:
        return None
    from labelsieve.models.judge.judge import Judge  # Other jobs need not load httpx.

    server = JudgeServer.of(settings)
    lines = job_input.judge_answers.read_bytes().splitlines() if job_input.judge_answers else []
    stored = (JudgeAnswer(**json.loads(line)) for line in lines)
    prompt = Prompt(examples, spec.guidelines, spec.class_descriptions, spec.mapping.text or ())
    budget = 0 if job_input.kind == "verdict" else min(spec.judge.budget, settings.judge_max_rows)
    return Judge(server, prompt, budget, stored)
