"""A user's file as bytes, text or JSON, unpacked if its name ends in .gz."""

import gzip
import io
import json
import os
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ggae.data.limits import MAX_BYTES, check_bytes
from ggae.errors import InputError

PathLike = str | os.PathLike[str]

BLOCK = 2**20  # bytes at a time: few enough to stay in the processor's cache


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def composed(text: str) -> str:
    """An accent is the same whether it was saved with its letter or after it."""
    return unicodedata.normalize("NFC", text)


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}.") from error


def size_of(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def count_lines(path: Path) -> int:
    """In constant memory. A file past the limit on bytes is refused."""
    lines = 0
    with opened(path) as file:
        check_bytes(path, size_of(path))
        while block := file.read(BLOCK):
            check_bytes(path, file.tell())
            lines += block.count(b"\n")
    return lines


def read_bytes(path: Path) -> bytes:
    with opened(path) as file:
        check_bytes(path, size_of(path))
        content = file.read(MAX_BYTES + 1)
    check_bytes(path, len(content))
    if not content.strip():
        raise InputError(f"{path} is empty.")
    return content


def read_text(path: Path) -> str:
    return "".join(text_blocks(io.BytesIO(read_bytes(path)), path))


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error


def text_blocks(file: IO[bytes], source: object) -> Iterator[str]:
    """UTF-8 text in blocks of whole lines, each ending in a line feed."""
    text, lines = io.TextIOWrapper(file, "utf-8-sig"), 0
    try:
        while block := text.read(BLOCK) + text.readline():
            if "\0" in block:
                line = lines + block.count("\n", 0, block.index("\0")) + 1
                raise InputError(
                    f"{source}, line {line}: a NUL byte is not text. Save it as UTF-8."
                )
            lines += block.count("\n")
            yield composed(block if block.endswith("\n") else f"{block}\n")
    except UnicodeDecodeError as error:
        line = lines + error.object[: error.start].count(b"\n") + 1
        raise InputError(
            f"{source}, line {line}: this is not UTF-8 text. Save it as UTF-8."
        ) from error
