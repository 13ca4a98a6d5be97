"""Feeds damaged replies, frames and service messages to the host's parsers."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from random import Random
from typing import Any

from nacl.signing import SigningKey

from faults.cycle import Line
from faults.mutation import damage, mutant_of
from faults.transcript import transcript
from hfedsl import HfedslError
from hfedsl.link.lockstep import run
from hfedsl.link.wearable import Wearable
from hfedsl.native import core
from hfedsl.service import wire

SIGNER, STUDY_KEY, SUBJECT = SigningKey(bytes(32)), bytes(32), wire.upward("0" * 32)
REFUSAL = b"\x83\1\4\0"
Attempt = Callable[[Random], None]


def failures_of(attempt: Attempt, inputs: int, seed: int) -> list[str]:
    """One line for each place where anything but a refusal was raised."""
    chance, places = Random(seed), {}
    for _ in range(inputs):
        try:
            attempt(chance)
        except (HfedslError, wire.RefusedError):
            pass
        except Exception as error:  # noqa: BLE001
            frames = traceback.extract_tb(error.__traceback__)
            frame = ([frame for frame in frames if "hfedsl" in frame.filename] or frames)[-1]
            places[frame.filename, frame.lineno, type(error)] = f"{error!r:.200}"
    return [f"{name}:{line}: {error}" for (name, line, _), error in places.items()]


def damaged_replies() -> Attempt:
    """One reply of a step is damaged. Its request must end in a result or an HfedslError."""
    # One step for each set of kinds, so that the many that only get `done` count once.
    by_kinds = {frozenset(reply[:2] for _, reply in step.exchanges): step for step in transcript()}
    wearable, steps = Wearable(Line()), [step for step in by_kinds.values() if step.exchanges]

    def attempt(chance: Random) -> None:
        step = chance.choice(steps)
        *before, replies = (
            replies for _, replies in step.runs[: chance.randint(1, len(step.runs))]
        )
        at = chance.randrange(len(replies))
        source = chance.choice([replies[at]] * 8 + [REFUSAL, chance.choice(steps).exchanges[0][1]])
        damaged = [*replies[:at], mutant_of(source, chance), *replies[at + 1 :]]
        assert not isinstance(step.action, bytes)
        procedure = step.action(wearable)
        with suppress(StopIteration):
            for answers in (None, *before, damaged):
                procedure.send(answers)

    return attempt


class _NoisyLine(Line):
    """Puts damaged copies of the wearable's frames and packets ahead of each real one."""

    chance = Random(0)

    def read(self, timeout_s: float) -> bytes:
        if not (data := self.virtual.read(timeout_s)):
            return b""
        (packet,) = core.FrameReader().feed(data)
        noise = [damage(data, self.chance), core.frame(damage(packet, self.chance))]
        return self.chance.choice(noise) + data


def damaged_frames() -> Attempt:
    """Noise on the line must not even cost an error."""
    line = _NoisyLine()
    wearable = Wearable(line)

    def attempt(chance: Random) -> None:
        line.chance = chance
        if chance.random() < 0.02:
            line.board.reset()
        try:
            assert run(wearable.models()) == (False, False, False)
        except HfedslError as error:
            raise AssertionError(str(error)) from error

    return attempt


def _examples() -> Iterator[tuple[wire.Message, Any]]:
    keys: dict[str, Any] = {"wearable_key": bytes(32), "gateway_key": bytes(32)}
    yield (
        wire.Report(**keys, bench=True, state="free", round=1, cohort=b"c", release=0),
        wire.ANSWERS,
    )
    yield wire.Masked(round=1, blocks=[bytes(40), bytes(40)]), wire.ANSWERS
    yield wire.Train(round=1, step=1, wearable_weights=b"w", head_parameters=b"h"), wire.ORDERS
    certificates = [bytes(wire.CERTIFICATE_BYTES)] * 2
    yield (
        wire.Mask(round=1, step=1, members=3, slot=0, cohort=b"", certificates=certificates),
        wire.ORDERS,
    )
    yield wire.Reveal(round=1, remaining=3), wire.ORDERS


def damaged_service_messages() -> Attempt:
    """Most are signed after the damage, as by an enrolled member."""
    stamp = wire.Stamp(1, 1)
    sealed = [(wire.seal(m, stamp, SIGNER, STUDY_KEY, SUBJECT), kinds) for m, kinds in _examples()]

    def attempt(chance: Random) -> None:
        data, kinds = chance.choice(sealed)
        if chance.random() < 0.1:
            changed = damage(data, chance)
        else:
            body = mutant_of(data[wire.SIGNATURE_BYTES :], chance)
            changed = SIGNER.sign(wire.signed_part(STUDY_KEY, SUBJECT, body)).signature + body
        wire.unseal(changed, kinds, SIGNER.verify_key, STUDY_KEY, SUBJECT)

    return attempt
