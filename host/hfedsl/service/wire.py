"""What gateways and the coordinator send each other; docs/deployment.md has the exchange.

A message is a signature, then CBOR. The signature also covers the study's key and the subject,
which names the gateway and the direction, so a message means nothing anywhere else.
"""

import hashlib
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple, TypeVar

import cbor2
from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey, VerifyKey
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe import Recipe
from hfedsl.model.updates import TALLY_BYTES, update_format, value_bytes
from hfedsl.native import core
from hfedsl.service.credential import Key

VERSION = 1
SIGNATURE_BYTES = 64
CERTIFICATE_BYTES = 120
OVERHEAD_BYTES = 2048  # more than a message's seeds, or its fields beside an update or a model
HEARTBEAT_S = 5.0

Number = Annotated[int, Field(ge=0, lt=1 << 32)]
Slots = Annotated[int, Field(ge=1, lt=1 << core.MAX_GROUP)]
Certificate = Annotated[bytes, Field(min_length=CERTIFICATE_BYTES, max_length=CERTIFICATE_BYTES)]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)


class Report(Message):
    """All that the coordinator learns of a gateway. A worn wearable's never says why it rests."""

    kind: Literal["report"] = "report"
    wearable_key: Key
    gateway_key: Key
    bench: bool
    state: Literal["free", "ready", "resting"]
    round: Number  # the latest in which it trained or masked
    cohort: bytes  # the digest of the certificates that it has met
    release: int  # the step of the model that it holds, or -1
    spent: bool = False  # it is fed recordings, and can give no more of them


class Masked(Message):
    kind: Literal["masked"] = "masked"
    round: Number
    blocks: list[bytes]  # none if it has no update to give


class Revealed(Message):
    kind: Literal["revealed"] = "revealed"
    round: Number
    blocks: list[bytes]  # none if it has no seeds to give


class Left(Message):
    """The wearer has withdrawn, and the gateway has erased what it kept."""

    kind: Literal["left"] = "left"


class Welcome(Message):
    """Its sitting, and the last count that the coordinator accepted, let a gateway go on."""

    kind: Literal["welcome"] = "welcome"
    accepted: int


class Train(Message):
    kind: Literal["train"] = "train"
    round: Number
    step: Number
    wearable_weights: bytes
    head_parameters: bytes


class Mask(Message):
    kind: Literal["mask"] = "mask"
    round: Number
    step: Number
    members: Slots
    slot: Number
    cohort: bytes
    certificates: list[Certificate]  # each slot's two; none if the gateway has met this cohort


class Reveal(Message):
    kind: Literal["reveal"] = "reveal"
    round: Number
    remaining: Slots


class Release(Message):
    """A model to install. The last step's ends the study, with no parameters if none passed."""

    kind: Literal["release"] = "release"
    step: Number
    guarded: bool  # models are checked on a reference, so wearables may label beats with them
    small_head: list[int] | None  # the widths of a distilled head
    parameters: bytes


class Withdrawn(Message):
    kind: Literal["withdrawn"] = "withdrawn"
    confirmed: bool  # the coordinator has heard that the gateway left


Answer = Report | Masked | Revealed | Left
Order = Welcome | Train | Mask | Reveal | Release | Withdrawn
ANSWERS: TypeAdapter[Answer] = TypeAdapter(Annotated[Answer, Field(discriminator="kind")])
ORDERS: TypeAdapter[Order] = TypeAdapter(Annotated[Order, Field(discriminator="kind")])
M = TypeVar("M", bound=Message)


class Stamp(NamedTuple):
    """Orders a sender's messages, so that none is accepted twice."""

    sitting: int  # how often the coordinator has started
    number: int


class RefusedError(Exception):
    """Its message is one word, under which refusals are counted."""


def address_of(public_key: bytes) -> str:
    """Stands for a member in subjects, where its name must not appear."""
    return public_key[:16].hex()


def upward(address: str) -> str:
    return f"hfedsl.coordinator.{address}"


def downward(address: str) -> str:
    return f"hfedsl.gateway.{address}"


def seal(message: Message, stamp: Stamp, key: SigningKey, study_key: bytes, subject: str) -> bytes:
    body = cbor2.dumps([VERSION, *stamp, message.model_dump()])
    return key.sign(signed_part(study_key, subject, body)).signature + body


def unseal(
    data: bytes, kinds: TypeAdapter[M], key: VerifyKey, study_key: bytes, subject: str
) -> tuple[Stamp, M]:
    """Parses nothing before the signature has been checked."""
    signature, body = data[:SIGNATURE_BYTES], data[SIGNATURE_BYTES:]
    try:
        key.verify(signed_part(study_key, subject, body), signature)
    except (BadSignatureError, ValueError) as error:
        raise RefusedError("forged") from error
    try:
        version, sitting, number, fields = cbor2.loads(body)
        if version != VERSION:
            raise RefusedError("other_version")
        if not all(type(count) is int and 0 <= count < 1 << 63 for count in (sitting, number)):
            raise RefusedError("malformed")
        return Stamp(sitting, number), kinds.validate_python(fields)
    except (cbor2.CBORError, ValidationError, ValueError, TypeError, RecursionError) as error:
        raise RefusedError("malformed") from error


def cohort_digest(certificates: Sequence[bytes]) -> bytes:
    return hashlib.blake2b(b"".join(certificates), digest_size=16).digest()


def update_sizes(recipe: Recipe) -> list[int]:
    """The bytes in each block of a member's update."""
    architecture, bits = Architecture.of(recipe), update_format(recipe, split=True).bits
    tables = (architecture.wearable, architecture.head)
    return [TALLY_BYTES + value_bytes(table.parameter_count, bits) for table in tables]


def longest_answer(recipe: Recipe) -> int:
    return sum(update_sizes(recipe)) + OVERHEAD_BYTES


def longest_order(recipe: Recipe) -> int:
    architecture = Architecture.of(recipe)
    # A distilled head may outweigh the trained one, but in int8 it fits a wearable's flash.
    distilled = core.MAX_IMAGE_BYTES if architecture.excess else 0
    model_bytes = 4 * max(architecture.whole.parameter_count, distilled)
    return max(model_bytes, 2 * core.MAX_GROUP * CERTIFICATE_BYTES) + OVERHEAD_BYTES


def signed_part(study_key: bytes, subject: str, body: bytes) -> bytes:
    return b"hfedsl message\0" + study_key + subject.encode() + b"\0" + body
