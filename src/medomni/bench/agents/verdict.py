"""Decides what a finished episode counts as: an answer, the agent's failure, or ours."""

from medomni.bench.agents.desk import Desk
from medomni.bench.agents.submission import read_reply, read_submission
from medomni.bench.runners.base import Outcome
from medomni.bench.sandbox.base import InvalidAnswer, NoAnswer
from medomni.core.contracts.records import Cause

ENCODER_CRASHED = "an encoder crashed"


async def judge(desk: Desk, last_words: str) -> Outcome:
    episode, model = desk.episode, desk.model
    targets = episode.attempt.batch.task.content.targets
    predictions, problem = {}, None
    cause: Cause | None = None
    try:
        if desk.sandbox:
            predictions = read_submission(await desk.sandbox.submission(), targets)
        else:
            predictions = read_reply(last_words, targets)
    except InvalidAnswer as error:
        problem = f"{error} {last_words if desk.sandbox else ''}".strip()
        cause = "no answer" if isinstance(error, NoAnswer) else "invalid answer"
    episode.over.set()  # The answer is fixed: calls that are still under way can add only cost.
    ending, rejected = episode.ending, model.rejected if model else None
    if model:
        await model.settle()
    if desk.encoders and any(call.status == 502 for call in desk.encoders.calls):
        episode.flag(ENCODER_CRASHED)

    if ending and ending.kind == "infra":
        return Outcome(error_kind="infra", error=ending.reason)
    # A server that rejects a sound request, as for a parameter that it lacks, has not tested the agent.
    if rejected and not rejected.blames_agent and (problem or not episode.attempt.spend.turns):
        return Outcome(
            error_kind="infra", error=f"The model's server rejected a request with {rejected.complaint}"
        )
    if ending and ending.kind == "agent":
        return Outcome(error_kind="agent", error=ending.reason, cause=ending.cause)
    if problem:
        cause = ending.cause if ending else "request rejected" if rejected else cause
        reasons = (
            ending.reason if ending else None,
            f"Its last request got {rejected.complaint}" if rejected else None,
            problem,
        )
        return Outcome(error_kind="agent", error=" ".join(filter(None, reasons)), cause=cause)
    if episode.arm.encoders == "required" and not (desk.encoders and desk.encoders.use.called):
        return Outcome(
            error_kind="agent", error="It ran no encoder, which this arm requires.", cause="no encoder run"
        )
    return Outcome(predictions)
