"""Why a request gave no evidence. An agent reads these messages, so they name no path but its own."""

from medomni.core.errors import MedOmniError


class Refusal(MedOmniError):
    status: int


class BadPath(Refusal):
    status = 400


class Stranger(Refusal):
    status = 403


class UnknownEncoder(Refusal):
    status = 404


class NotRunnable(Refusal):
    status = 409


class BadOptions(Refusal):
    status = 422


class Crashed(Refusal):
    status = 502


class Busy(Refusal):
    status = 503
