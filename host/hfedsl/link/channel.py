"""Requests to one wearable, and their replies."""

import io
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import cbor2

from hfedsl.errors import HfedslError
from hfedsl.link.lockstep import Procedure
from hfedsl.link.secure_line import SecureLine, Timing
from hfedsl.link.traffic import Traffic
from hfedsl.link.transport import Transport
from hfedsl.link.virtual import VirtualTransport
from hfedsl.native import core, thread_count

FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 2.0
FIRST_ANSWER_S = 5.0
LATER_ANSWER_S = 60.0  # erasing the whole store takes a board 13 s

Message = tuple[object, ...]


class Channel(Traffic):
    """A bench wearable in this process is spared the cipher, but counts the same bytes."""

    def __init__(self, transport: Transport) -> None:
        super().__init__()
        self.transport = transport
        self._line: SecureLine | None = None
        self._board_starts = 0
        direct = isinstance(transport, VirtualTransport) and transport.bench
        self._worker = _exchange_in_process if direct else _exchange_over_lines
        # A new codec costs more than a message, so only replies from outside get one each.
        self._encode = cbor2.CBOREncoder(io.BytesIO()).encode_to_bytes
        trusting = cbor2.CBORDecoder(io.BytesIO()).decode_from_bytes
        self._decode: Callable[[bytes], Any] = trusting if direct else self._decode_warily

    @property
    def key_name(self) -> str | None:
        """Of the key on the ring that opened the link."""
        return self._line.key_name if self._line else None

    def ask(self, message: Message) -> Procedure[list[Any]]:
        (reply,) = yield from self.ask_each((message,))
        return reply

    def ask_each(
        self, messages: Iterable[Message], *, repeatable: bool = True
    ) -> Procedure[list[list[Any]]]:
        """Requests of one kind, in order. All are sent, whatever the replies to the first ones."""
        requests = list(map(self._encode, messages))
        if (longest := max(map(len, requests))) > core.MAX_MESSAGE_BYTES:
            raise HfedslError(f"a request of {longest} bytes is too long for a wearable")
        answers = yield self._worker, (self, requests, repeatable)
        return list(map(self._decode, answers))

    def exchange(self, request: bytes, *, repeatable: bool = False) -> bytes:
        """One CBOR message each way, always through the cipher."""
        timing = Timing(FIRST_RETRY_S, LONGEST_RETRY_S, FIRST_ANSWER_S, LATER_ANSWER_S)
        self._line = self._line or SecureLine(self.transport, self, timing)
        return self._line.exchange(request, repeatable=repeatable)

    def count_unsent(self, requests: list[bytes], replies: list[bytes], board_starts: int) -> None:
        """Counts what exchange() would have sent and received."""
        if board_starts != self._board_starts:
            self.restarts += self._board_starts > 0
            first_bytes = len(requests[0]) + core.SEALING_BYTES
            bounced_bytes = first_bytes if self._board_starts else core.HELLO_BYTES
            greetings = (bounced_bytes, core.HELLO_BYTES), (core.BOUNCE_BYTES, core.WELCOME_BYTES)
            self._add(_traffic_of(*greetings, 0))
            self._board_starts = board_starts
        sizes = tuple(map(len, requests)), tuple(map(len, replies))
        self._add(_traffic_of(*sizes, core.SEALING_BYTES))

    def _add(self, more: Traffic) -> None:
        self.bytes_sent += more.bytes_sent
        self.bytes_received += more.bytes_received
        self.exchanges += more.exchanges
        self.packets += more.packets

    def _decode_warily(self, answer: bytes) -> list[Any]:
        try:
            reply = cbor2.loads(answer)
        except (cbor2.CBORError, TypeError, ValueError):  # the last two from its tags' decoders
            reply = None
        if not (isinstance(reply, list) and reply and isinstance(reply[0], int)):
            raise HfedslError(f"{self.transport.name} sent a malformed reply")
        return reply


@lru_cache(maxsize=256)  # a round's messages have the same sizes for most wearables
def _traffic_of(sent: tuple[int, ...], received: tuple[int, ...], extra_bytes: int) -> Traffic:
    traffic = Traffic()
    for sent_bytes, received_bytes in zip(sent, received, strict=True):
        traffic.count_sent(core.frame_bytes(sent_bytes + extra_bytes))
        traffic.count_received(core.frame_bytes(received_bytes + extra_bytes))
    return traffic


def _exchange_over_lines(jobs: list[tuple[Channel, list[bytes], bool]]) -> list[list[bytes]]:
    return [
        [channel.exchange(request, repeatable=repeatable) for request in requests]
        for channel, requests, repeatable in jobs
    ]


def _exchange_in_process(jobs: list[tuple[Any, list[bytes], bool]]) -> list[list[bytes]]:
    """For all virtual wearables at once and on every core."""
    boards = [job[0].transport.board for job in jobs]
    replies = core.exchange(boards, [job[1] for job in jobs], thread_count())
    for (channel, requests, _), board, own in zip(jobs, boards, replies, strict=True):
        channel.count_unsent(requests, own, board.starts)
    return replies
