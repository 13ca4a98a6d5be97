"""A deployed study's folder: a run folder, with the study's keys and who is enrolled."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock
from nacl.signing import SigningKey

from hfedsl.coordinator.enrollment import Authority
from hfedsl.errors import HfedslError
from hfedsl.service import wire
from hfedsl.service.connection import log
from hfedsl.service.coordinator import broker, tokens
from hfedsl.service.credential import BrokerAccess, Credential, Key
from hfedsl.service.stored import Record, Stored
from hfedsl.study.output.run_folder import RunFolder

MAX_NAME_BYTES = 64
MAX_MEMBERS = 100_000


class Keys(Stored):
    authority: bytes
    operator: Key
    account: Key
    coordinator: Key
    certificate: str
    certificate_key: str
    urls: list[str]  # where gateways find the broker
    listen: str | None  # the address of the study's own broker, if it has one


class Enrolled(Record):
    wearer: str  # empty once they are locked out
    public_key: Key
    withdrawn: bool = False
    locked_out: bool = False  # of the broker too


class Roll(Stored):
    members: list[Enrolled] = []  # noqa: RUF012  (pydantic copies it)


class Study:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if not self.is_at(self.path):
            raise HfedslError(f"{path} holds no study; `hfedsl coordinator` begins one")
        self.folder = RunFolder(self.path)
        self.recipe = self.folder.recipe
        self.keys = Keys.read(self.path / "private" / "keys.json")
        self.authority = Authority(self.keys.authority)
        self._roll_path = self.path / "private" / "members.json"

    @staticmethod
    def is_at(path: Path) -> bool:
        return (path / "private" / "keys.json").is_file()

    @classmethod
    def begin(cls, path: Path, urls: list[str], listen: str | None) -> "Study":
        """In a run folder that is already there."""
        (path / "private").mkdir(mode=0o700, exist_ok=True)
        Roll().write(path / "private" / "members.json")
        certificate, certificate_key = broker.new_certificate()
        Keys(
            authority=Authority().secret_key,
            operator=secrets.token_bytes(32),
            account=secrets.token_bytes(32),
            coordinator=secrets.token_bytes(32),
            certificate=certificate,
            certificate_key=certificate_key,
            urls=urls,
            listen=listen,
        ).write(path / "private" / "keys.json")
        return cls(path)

    def move_broker(self, urls: list[str], listen: str | None) -> None:
        if urls != self.keys.urls and self.members():
            log.warning(
                "the broker has moved: start gateways enrolled before with --nats %s", urls[0]
            )
        self.keys.urls, self.keys.listen = urls, listen
        self.keys.write(self.path / "private" / "keys.json")

    def members(self) -> list[Enrolled]:
        return Roll.read(self._roll_path).members

    def roll_version(self) -> tuple[int, ...]:
        """Changes whenever any program has changed the members."""
        status = self._roll_path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size

    def coordinator_access(self, urls: Sequence[str] = ()) -> BrokerAccess:
        subjects = wire.downward("*"), wire.upward("*")
        return self._access(self.keys.coordinator, *subjects, tokens.UNLIMITED, urls)

    def enroll(self, wearers: Sequence[str], out: Path, urls: Sequence[str] = ()) -> list[Path]:
        paths = [
            out / f"{quote(wearer, safe='', errors='replace')}.credential" for wearer in wearers
        ]
        with self._changing() as members:
            _require_new(wearers, members)
            if taken := [path for path in paths if path.exists()]:
                raise HfedslError(f"{taken[0]} already exists; choose another --out")
            out.mkdir(mode=0o700, parents=True, exist_ok=True)
            coordinator_key = bytes(SigningKey(self.keys.coordinator).verify_key)
            most_bytes = wire.longest_answer(self.recipe)
            for wearer, path in zip(wearers, paths, strict=True):
                seed = secrets.token_bytes(32)
                public_key = bytes(SigningKey(seed).verify_key)
                address = wire.address_of(public_key)
                subjects = wire.upward(address), wire.downward(address)
                Credential(
                    wearer=wearer,
                    study_key=self.authority.public_key,
                    coordinator_key=coordinator_key,
                    access=self._access(seed, *subjects, most_bytes, urls),
                    recipe=self.recipe,
                ).write(path)
                members.append(Enrolled(wearer=wearer, public_key=public_key))
        return paths

    def withdraw(self, wearers: Sequence[str], *, lock_out: bool) -> None:
        with self._changing() as members:
            if unknown := set(wearers) - {member.wearer for member in members if member.wearer}:
                raise HfedslError(f"nobody is enrolled in {self.path} as {min(unknown)!r}")
            for member in members:
                if member.wearer in wearers:
                    member.withdrawn = True
                    if lock_out:
                        _lock_out(member)

    def lock_out(self, public_key: bytes) -> None:
        with self._changing() as members:
            _lock_out(next(member for member in members if member.public_key == public_key))

    def configure_broker(self) -> None:
        with self._changing():
            pass

    @contextmanager
    def _changing(self) -> Iterator[list[Enrolled]]:
        """The broker's files follow the members, so that a cluster's operator can take them."""
        with FileLock(self.path / "private" / ".lock"):
            roll = Roll.read(self._roll_path)
            yield roll.members
            operator, keys = SigningKey(self.keys.operator), self.keys
            broker.write_configuration(
                self.path / "broker",
                operator,
                bytes(SigningKey(keys.account).verify_key),
                [member.public_key for member in roll.members if member.locked_out],
                (keys.certificate, keys.certificate_key),
                max(wire.longest_order(self.recipe), wire.longest_answer(self.recipe)),
            )
            roll.write(self._roll_path)

    def _access(
        self, seed: bytes, sends: str, reads: str, most_bytes: int, urls: Sequence[str]
    ) -> BrokerAccess:
        user = bytes(SigningKey(seed).verify_key)
        return BrokerAccess(
            urls=list(urls) or self.keys.urls,
            certificate=self.keys.certificate,
            token=tokens.user_token(SigningKey(self.keys.account), user, sends, reads, most_bytes),
            signing_seed=seed,
        )


def _lock_out(member: Enrolled) -> None:
    member.wearer, member.withdrawn, member.locked_out = "", True, True


def _require_new(wearers: Sequence[str], members: list[Enrolled]) -> None:
    if len(members) + len(wearers) > MAX_MEMBERS:
        raise HfedslError(f"a study takes at most {MAX_MEMBERS:,} wearers")
    names = {member.wearer for member in members if not member.withdrawn}
    for wearer in wearers:
        if not (wearer.strip() and wearer.isprintable() and len(wearer.encode()) <= MAX_NAME_BYTES):
            raise HfedslError(
                f"a wearer's name is printable text of 1 to {MAX_NAME_BYTES} bytes, not {wearer!r}"
            )
        if wearer in names:
            raise HfedslError(f"{wearer!r} is enrolled already, or named twice")
        names.add(wearer)
