"""The services' small files: versioned JSON that only its owner can read."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from hfedsl.errors import HfedslError, require_format
from hfedsl.folders import write_atomically

FORMAT_VERSION = 1
MAX_FILE_BYTES = 64 << 20


class Record(BaseModel):
    model_config = ConfigDict(
        extra="forbid", ser_json_bytes="hex", val_json_bytes="hex", allow_inf_nan=False
    )


class Stored(Record):
    format: int = FORMAT_VERSION

    @classmethod
    def read(cls, path: str | Path) -> Self:
        path, what = Path(path), cls.__name__.lower()
        if not path.is_file():
            raise HfedslError(f"{path} is no {what} file: there is no such file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise HfedslError(f"{path} is too large to be a {what} file")
        try:
            text = path.read_text("utf-8-sig")
            require_format(path, json.loads(text)["format"], FORMAT_VERSION)
            return cls.model_validate_json(text)
        except (ValidationError, ValueError, TypeError, KeyError, RecursionError) as error:
            raise HfedslError(f"{path} is damaged, or is no {what} file") from error

    def write(self, path: Path) -> None:
        write_atomically(path, self.model_dump_json(indent=1).encode(), private=True)
