"""JSON files that carry a format version."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from hfedsl.errors import HfedslError, require_format

FORMAT_VERSION = 1

Stored = TypeVar("Stored", bound=BaseModel)


class Versioned(BaseModel):
    format: int = FORMAT_VERSION


def read_stored(path: Path, model: type[Stored]) -> Stored:
    content = path.read_bytes()
    try:
        require_format(path, Versioned.model_validate_json(content).format, FORMAT_VERSION)
        return model.model_validate_json(content)
    except ValidationError as error:
        raise HfedslError(f"{path} is damaged") from error
