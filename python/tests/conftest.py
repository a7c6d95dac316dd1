"""Skills to test with, and an origin that never answers."""

import socket
from collections.abc import Iterator
from pathlib import Path

import pytest
import skillbelt

REPOSITORY = Path(__file__).parents[2]
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d49444154789c6360000002000001e221bc330000000049454e44ae426082"
)


def write_skill(root: Path, name: str, description: str, body: str) -> None:
    (root / name).mkdir(parents=True, exist_ok=True)
    (root / name / "SKILL.md").write_text(
        f"---\nname: {name}\ndescription: {description}\n---\n{body}"
    )


@pytest.fixture(autouse=True)
def _alone(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("SKILLBELT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    root = tmp_path / "team"
    write_skill(root, "refunds", "Refund an order that a customer returns.", "Within 30 days.")
    write_skill(root, "shipping", "Track a parcel and its delivery.", "Parcels take a week.")
    (root / "refunds" / "exceptions.md").write_text("Damaged goods have a year.")
    (root / "refunds" / "label.png").write_bytes(PNG)
    return root


@pytest.fixture
def skills(folder: Path) -> Iterator[skillbelt.Skills]:
    """Only names are listed, so each description has to come in a note."""
    config = {"agents": {"support": {"skills": {"listing": "names"}}}}
    with skillbelt.load(config, agent="support", source=folder) as skills:
        yield skills


@pytest.fixture
def silent_origin() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}"
