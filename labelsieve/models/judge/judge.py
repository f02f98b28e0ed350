"""Asks a language model about rows, within a budget, and never twice about the same texts."""

from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice

from labelsieve.models.judge.client import ChatClient, Completion, FatalJudgeError, JudgeError
from labelsieve.models.judge.prompt import Prompt, digest, read_reply, shortened
from labelsieve.models.judge.server import JudgeServer
from labelsieve.models.runtime import Reporter
from labelsieve.schemas.examples import Texts
from labelsieve.schemas.opinions import JudgeAnswer, JudgeUsage

_FAILURES_TO_STOP = 8
"""In a row."""
_STAGE = "asking the judge"


class Judge:
    """Stored answers count toward the budget, so a job that is run again pays for nothing."""

    def __init__(
        self, server: JudgeServer, prompt: Prompt, budget: int, stored: Iterable[JudgeAnswer] = ()
    ) -> None:
        self.prompt, self.budget, self._server = prompt, budget, server
        self._digest = digest([server.model, prompt.digest])
        self._answers = {each.question: each for each in stored if each.prompt == self._digest}
        self.stored = len(self._answers)
        self._client = ChatClient(server, prompt.schema)
        self._sent: set[str] = set()
        self._prompt_tokens = self._completion_tokens = self._failures_in_a_row = 0
        self._problem: str | None = None

    @property
    def can_ask(self) -> bool:
        return self._left > 0 and not self._client.stopped.is_set()

    @property
    def usage(self) -> JudgeUsage:
        calls = len(self._answers) - self.stored
        return JudgeUsage(
            model=self._server.model,
            rows=len(self._answers),
            calls=calls,
            reused=self.stored,
            failed=len(self._sent) - calls,
            prompt_tokens=self._prompt_tokens,
            completion_tokens=self._completion_tokens,
        )

    @property
    def abstentions(self) -> int:
        return sum(answer.label is None for answer in self._answers.values())

    def answers(self, rows: Texts) -> dict[int, JudgeAnswer]:
        """What is known of the rows without asking, by their positions."""
        questions = enumerate(map(digest, rows)) if self._answers else ()
        return {at: self._answers[each] for at, each in questions if each in self._answers}

    def ask(self, rows: Texts, report: Reporter) -> None:
        """Asks about the rows in order, while the budget lasts and the server answers."""
        questions = {digest(texts): texts for texts in rows}
        new = [each for each in questions if each not in self._answers and each not in self._sent]
        waiting, limit = iter(new[: max(self._left, 0)]), self._server.concurrency
        running: dict[Future[Completion], str] = {}
        with self._client.connect() as http, ThreadPoolExecutor(limit) as threads:
            while True:
                room = 0 if self._client.stopped.is_set() else limit - len(running)
                for question in islice(waiting, room):
                    messages = self.prompt.messages(questions[question])
                    running[threads.submit(self._client.complete, http, messages)] = question
                    self._sent.add(question)
                if not running:
                    return
                for finished in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    self._receive(running.pop(finished), finished, report)
                report.progress(_STAGE, self.stored + len(self._sent) - len(running), self.budget)

    def warn(self, report: Reporter) -> None:
        usage, server = self.usage, f"The server at {self._server.host} {self._problem}"
        again = "Run the job again to ask about the rest: no answer is paid for twice."
        if self._client.stopped.is_set():
            used = f"stopped after {usage.rows:,} answers" if usage.rows else "gave no answer"
            report.warn("judge_failed", f"The judge {used}. {server} {again}")
        elif usage.failed:
            rows = f"{usage.failed:,} of {len(self._sent):,} rows"
            report.warn("judge_incomplete", f"The judge failed on {rows}. {server} {again}")

    @property
    def _left(self) -> int:
        return self.budget - self.stored - len(self._sent)

    def _receive(self, question: str, finished: Future[Completion], report: Reporter) -> None:
        try:
            completion = finished.result()
        except JudgeError as error:
            if not self._client.stopped.is_set():
                self._problem = str(error)
                self._failures_in_a_row += 1
                if (
                    isinstance(error, FatalJudgeError)
                    or self._failures_in_a_row >= _FAILURES_TO_STOP
                ):
                    self._client.stopped.set()
            return
        self._failures_in_a_row = 0
        self._prompt_tokens += completion.prompt_tokens
        self._completion_tokens += completion.completion_tokens
        label, reason = read_reply(completion.content)
        answer = JudgeAnswer(
            prompt=self._digest,
            question=question,
            label=self.prompt.valid(label),
            reason=reason and shortened(self._client.without_key(reason)),
        )
        self._answers[question] = answer
        report.judge_answer(answer)
