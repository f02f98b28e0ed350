"""Puts into words why an attempt went wrong."""

import re

from labelsieve.errors import InputError, LabelsieveError, disk_full
from labelsieve.models.hardware import is_out_of_memory
from labelsieve.schemas.jobs import Failure


def explain(error: BaseException) -> Failure:
    error = disk_full(error) or error
    if isinstance(error, LabelsieveError):
        bad_input = isinstance(error, InputError)
        return Failure(code=error.code, message=error.message, bad_input=bad_input)
    if is_out_of_memory(error) and re.search("CUDA|CUBLAS|CUDNN|CUSOLVER|HIP", str(error)):
        return Failure(
            code="out_of_memory",
            message="The job ran out of GPU memory. Stop whatever else is using the GPU, choose a "
            "smaller model or a lower max_tokens, or set LABELSIEVE_DEVICE=cpu.",
        )
    if is_out_of_memory(error):
        return Failure(
            code="out_of_memory",
            message="The job ran out of memory. Give the worker more, or choose a smaller model.",
        )
    detail = str(error).partition("\n")[0][:300]
    return Failure(
        code="internal_error",
        message=f"The job hit a fault in labelsieve ({type(error).__name__}: {detail}). "
        "The worker's log says where.",
    )


def crashed(exit_status: int) -> Failure:
    how = f"signal {-exit_status}" if exit_status < 0 else f"exit status {exit_status}"
    return Failure(
        code="job_crashed",
        message=f"The job's process died on each attempt, last with {how}. The usual cause is too "
        "little memory. With LABELSIEVE_LOG_LEVEL=debug the worker shows what the process prints.",
    )


def stalled(seconds: float) -> Failure:
    return Failure(
        code="job_stalled",
        message=f"The job made no progress for {seconds:g} seconds on each attempt. On a very slow "
        "machine, raise LABELSIEVE_STALL_SECONDS.",
    )
