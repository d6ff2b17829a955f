import logging

import pytest


@pytest.fixture
def save(tmp_path):
    def write(text, name="edges.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return write


@pytest.fixture
def said(caplog, monkeypatch):
    """What the readers print, whether or not an earlier command has set up logging."""
    logger = logging.getLogger("ggae")
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    monkeypatch.setattr(logger, "propagate", False)
    caplog.set_level(logging.INFO, "ggae")
    return caplog
