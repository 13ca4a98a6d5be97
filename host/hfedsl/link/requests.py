"""The numbers of a wearable's requests, and what its refusals mean."""

import math
import struct
from collections.abc import Callable, Iterable
from enum import IntEnum
from itertools import islice
from typing import Any

from hfedsl.errors import HfedslError, TooBigError
from hfedsl.link.channel import Channel, Message
from hfedsl.link.lockstep import Procedure, T
from hfedsl.link.transport import Transport
from hfedsl.native import core

REQUESTS_AT_ONCE = 32  # handing them over one by one would cost a dry run more than answering them


class Request(IntEnum):
    HELLO, ERASE, SENSE, REPLAY, DEPOSIT, PLAN, WEIGHTS, BEGIN, FORWARD = range(9)
    BACKWARD, TRAIN, FINISH, FETCH, INTRODUCE, REVEAL, TRUST, WATCH, POLL = range(9, 18)
    INSTALL, PERSONALIZE, TUNE, CONCLUDE, DISCARD, LIST, SELF_LABEL = range(18, 25)
    WIPE, DESCRIBE, SET_TIME, LABEL, WEAR, REST, SAMPLE, EXAMINE, SELF_TEST = range(25, 34)
    AMEND = 34


# Any other request is harmless twice, or is refused after a restart.
ADDS_WINDOWS = (Request.REPLAY, Request.DEPOSIT)
# Each reply's number and the types of its fields. Every other request is answered with DONE.
DONE, REFUSED, _CHUNK = (0,), (1, int, int), (5, bytes)
REPLIES = {
    Request.HELLO: (2, bool, int, int, int, int, int, bool, bytes, int, int, int),
    Request.REPLAY: (3, bytes),
    Request.FORWARD: (4, int, bytes, bytes),
    Request.FINISH: _CHUNK,
    Request.FETCH: _CHUNK,
    Request.REVEAL: _CHUNK,
    Request.TRAIN: (6, int),
    Request.POLL: (7, int, int, int, bytes, bool, bytes, int, bytes),
    Request.CONCLUDE: (8, bool, int, int),
    Request.LIST: (9, bool, bool, bool),
    Request.DESCRIBE: (10, bytes, bytes, int, bytes),
    Request.EXAMINE: (11, int, int, bytes, bytes),
    Request.SELF_TEST: (12, bool, int, int, int),
}
LIMITS = {
    4: ("working memory to train", core.WORKSPACE_BYTES),
    11: ("flash", core.MAX_IMAGE_BYTES),
    12: ("working memory to classify", core.CLASSIFIER_BYTES),
}
REFUSALS = {
    1: "it is malformed",
    2: "only a bench wearable does that",
    3: "it came out of order",
    5: "the wearable cannot run this model",
    6: "it is below the wearable's privacy floor",
    7: "the round is not a new one",
    8: "its windows are of another kind",
    9: "it names a member who was not enrolled with this wearable",
    10: "it has no model installed",
    13: "it has no such sensor",
    14: "its time has not been set",
    15: "eight labelled ranges already wait",
}


class Requester:
    def __init__(self, transport: Transport) -> None:
        self.channel = Channel(transport)

    def _ask(self, request: Request, *fields: object) -> Procedure[list[Any]]:
        return self._ask_each(request, [fields])

    def _ask_each(self, request: Request, rows: Iterable[Message]) -> Procedure[list[Any]]:
        """A request for each row of fields. Gives the fields of all replies, one after another."""
        number, waiting, fields = int(request), iter(rows), []
        repeatable, expected = request not in ADDS_WINDOWS, REPLIES.get(request, DONE)
        while messages := [(number, *row) for row in islice(waiting, REQUESTS_AT_ONCE)]:
            for kind, *reply in (yield from self.channel.ask_each(messages, repeatable=repeatable)):
                if (shape := (kind, *map(type, reply))) != expected:
                    raise self._refusal(request, *reply) if shape == REFUSED else self._malformed()
                fields += reply
        return fields

    def _refusal(self, request: Request, reason: int, detail: int) -> HfedslError:
        if not 0 <= detail < 2**32 or reason not in LIMITS | REFUSALS:
            return self._malformed()
        if reason in LIMITS:
            what, limit = LIMITS[reason]
            # Rounded apart, so that a near miss does not read as a fit.
            needed_kb, limit_kb = math.ceil(detail / 102.4) / 10, 10 * limit // 1024 / 10
            return TooBigError(f"it needs {needed_kb} kB of {what}, and there are {limit_kb:g} kB")
        name = self.channel.transport.name
        return HfedslError(f"{name} refused {request.name.lower()}: {REFUSALS[reason]}")

    def _read(self, reader: Callable[..., T], *fields: object) -> T:
        """For a reader of byte strings, which may be of any length and content."""
        try:
            return reader(*fields)
        except (struct.error, ValueError, LookupError, ArithmeticError) as error:
            raise self._malformed() from error

    def _malformed(self) -> HfedslError:
        return HfedslError(f"{self.channel.transport.name} sent a malformed reply")
