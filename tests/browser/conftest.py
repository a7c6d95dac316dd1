"""Each test gets a project folder, the real `skillbelt studio` in it, and headless Chromium."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
BINARY = Path(os.environ.get("SKILLBELT_BINARY", ROOT / "target/debug/skillbelt")).resolve()
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]

expect.set_options(timeout=20_000)


class Studio:
    def __init__(self, folder, browser):
        self.folder = folder
        self.browser = browser
        self.process = None
        self.contexts = []
        self.faults = []

    def write(self, path, content):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def skill(self, folder, body="Text.", description=None):
        name = Path(folder).name
        description = json.dumps(description or f"About {name}.")
        head = f"---\nname: {name}\ndescription: {description}\n---\n"
        return self.write(f"{folder}/SKILL.md", f"{head}\n{body}\n")

    def publish(self, name, body="Text.", files=None, version=None):
        shutil.rmtree(self.folder / "drafts" / name, ignore_errors=True)
        manifest = self.skill(f"drafts/{name}", body)
        if version:
            metadata = f"---\nmetadata: {{ version: {version} }}\n"
            manifest.write_text(manifest.read_text().replace("---\n", metadata, 1))
        for path, content in (files or {}).items():
            self.write(f"drafts/{name}/{path}", content)
        self.cli("push", manifest.parent, "--to", "default")

    def files(self, name):
        """The current revision's files, without its SKILL.md."""
        out = self.folder / "exported"
        shutil.rmtree(out, ignore_errors=True)
        self.cli("export", name, out)
        found = (file for file in out.rglob("*") if file.is_file() and file.name != "SKILL.md")
        return {file.name: file.read_bytes() for file in found}

    def instructions(self, name):
        return self.cli("show", name)["instructions"].strip()

    @property
    def config(self):
        return (self.folder / "skillbelt.yaml").read_text()

    def spawn(self, *arguments, env=None):
        # No variable is inherited, so no real model's key or address comes in.
        command = [BINARY, *arguments, "--json", "--cache-dir", ".cache"]
        return subprocess.Popen(command, cwd=self.folder, env=env or {}, stdout=subprocess.PIPE)

    def cli(self, *arguments, env=None):
        process = self.spawn(*arguments, env=env)
        output, _ = process.communicate()
        assert process.returncode == 0
        return json.loads(output)

    def start(self, *arguments, env=None):
        self.process = self.spawn("studio", *arguments, env=env)
        self.link = json.loads(self.process.stdout.readline())["url"]
        self.address = self.link.split("#")[0]

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def blank(self, **options):
        """A page in a browser profile of its own, as another person would have."""
        self.contexts.append(self.browser.new_context(**options))
        page = self.contexts[-1].new_page()
        page.on("pageerror", self.faults.append)
        page.on("console", self.on_console)
        page.on("request", self.on_request)
        return page

    def open(self, view="skills", **options):
        if not self.process:
            self.start()
        page = self.blank(**options)
        page.goto(self.link)
        page.wait_for_url("**/#/skills")
        page.goto(f"{self.address}#/{view}")
        # Or the first view would stay until this one has loaded, and a test could act on that.
        page.reload()
        return page

    def on_console(self, message):
        # A refused request is logged too, and the page shows those itself.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def on_request(self, request):
        if not request.url.removeprefix("blob:").startswith(self.address):
            self.faults.append(f"a request to {request.url}")


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert chromium, "install chromium, or set CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def studio(tmp_path, browser):
    """Fails the test on a script error, a breach of the CSP or a request to another address."""
    studio = Studio(tmp_path, browser)
    yield studio
    for context in studio.contexts:
        context.close()
    studio.stop()
    assert studio.faults == []


@pytest.fixture
def silent():
    """A loopback socket that takes connections, and answers nothing unless the test does."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        yield server


@pytest.fixture
def examples(studio):
    """A project with the skills and agents of `examples/`."""
    shutil.copytree(ROOT / "examples/skills", studio.folder / "skills")
    config = (ROOT / "examples/skillbelt.yaml").read_text()
    studio.write("skillbelt.yaml", config[config.index("agents:") :])
    return studio
