"""Skills to test with, a model that rejects a changed prefix, and an origin that never answers."""

import socket
from collections.abc import Iterator
from pathlib import Path

import pytest
import skillbelt
from standin import Seen, StandIn, Turn

LOAD, READ = "load_skill_reference", "read_resource"
QUESTIONS = ["Refund my order.", "Track my parcel.", "Refund the order for the kettle too."]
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


def script(seen: Seen) -> Turn:
    """Loads a skill, asks for a file that isn't there beside the host's tool, and quotes it all."""
    if seen.round == 0:
        return Turn("", [(LOAD, {"name": "shipping" if seen.user[:5] == "Track" else "refunds"})])
    if seen.round < 3 and "weather" in seen.tools:
        wrong = (READ, {"skill": "refunds", "path": "absent.md"})
        return Turn("", [wrong, ("weather", {"city": "Oslo"})])
    return Turn(" | ".join([seen.user, *seen.results]))


def weather(city: str) -> str:
    """The weather in a city."""
    return f"Rain in {city}."


def check_answers(answers: list[str]) -> None:
    """Each of `QUESTIONS` had its note and its skill, once, and the host's tool ran."""
    first, second, third = answers
    assert "Refund an order" in first and "30 days" in first
    assert "Track a parcel" in second and "a week" in second
    assert "already loaded" in third and "30 days" not in third and "Refund an order" not in third
    assert all("Rain in Oslo" in answer and "absent.md" in answer for answer in answers)


@pytest.fixture
def model(monkeypatch: pytest.MonkeyPatch) -> Iterator[StandIn]:
    """Every client that is made without a URL calls it."""
    with StandIn(script) as model:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", model.url)
        monkeypatch.setenv("OPENAI_API_VERSION", "2025-04-01-preview")
        for provider in ["ANTHROPIC", "OPENAI", "AZURE_OPENAI"]:
            monkeypatch.setenv(f"{provider}_API_KEY", "a-key")
        # Otherwise the Agents SDK sends its traces to OpenAI.
        monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
        yield model
    assert not model.rejections
