"""Drives `skillbelt mcp` with the official client. Arguments: the program, a folder of skills."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.extensions.skills.client import SkillsClientExtension

PROGRAM, PUBLIC = sys.argv[1:]
EXAMPLES = Path(__file__).parents[3] / "examples" / "skills"

# Each of these reads differently in some YAML parser, or not at all.
AWKWARD = [
    "description: Use when: asked",
    "description: x\nmetadata:\n  version: 1.10\n  zip: 007\n  on: yes\n  day: 2026-01-01",
    "description: &a x\nlicense: *a",
    "description: !!str x",
    "description: x\nlimit: .inf\nbits: 0b11\nmode: 0o17\nbig: 1_000\nexp: 1e3",
    "description: x\nmetadata:\n  1: one\n  true: two",
    "description: a\u2028b",
    "description: >\n  folded\n  text\n",
    "description: |\n  the last field",
    f"description: {'long ' * 300}",
]


def connect(transport, mode, extended):
    return Client(transport, mode=mode, extensions=[SkillsClientExtension()] if extended else [])


@asynccontextmanager
async def over_stdio(source, mode, extended=True):
    server = StdioServerParameters(command=PROGRAM, args=["mcp", "--source", str(source)])
    async with connect(server, mode, extended) as client:
        yield client


@asynccontextmanager
async def over_http(source, mode, extended=True):
    command = [PROGRAM, "mcp", "--source", source, "--port", "0", "--json"]
    environment = os.environ | {"SKILLBELT_MCP_TOKEN": "token"}
    server = subprocess.Popen(command, stdout=subprocess.PIPE, env=environment)  # noqa: ASYNC220
    try:
        url = json.loads(server.stdout.readline())["url"]
        headers = {"Authorization": "Bearer token"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=300) as http,
            connect(streamable_http_client(url, http_client=http), mode, extended) as client,
        ):
            yield client
    finally:
        server.terminate()
        server.wait()


async def use_tools(client):
    assert "load_skill_reference" in client.instructions
    load, read = (await client.list_tools()).tools
    assert "refund-policy: " in load.description
    loaded = await client.call_tool(load.name, {"name": "refund-policy"})
    assert "30 days" in loaded.content[0].text
    file = {"skill": "refund-policy", "path": "references/exceptions.md"}
    assert "arrived damaged" in (await client.call_tool(read.name, file)).content[0].text
    assert (await client.call_tool(load.name, {"name": "nothing"})).is_error


async def verify_skills(client, source):
    """The client drops an invalid entry, and raises on a wrong digest, size or frontmatter."""
    extension = client.extension(SkillsClientExtension)
    skills = (await extension.list_skills()).skills
    assert len(skills) == visible(source) > 0, (len(skills), visible(source))
    for skill in skills:
        for file in skill.resources:
            await extension.read_file(skill, file.uri)
    assert (await extension.get_skill(skills[0].uri)).skill == skills[0]
    folder = await extension.read_directory(skills[0].uri.removesuffix("/SKILL.md"))
    assert skills[0].uri in [child.uri for child in folder.resources]
    files = sum(len(skill.resources) for skill in skills)
    print(f"{client.protocol_version}: verified {len(skills)} skills, {files} files")


def visible(source):
    listed = subprocess.check_output([PROGRAM, "list", "--json", "--source", source])
    return sum(not skill["hidden"] for skill in json.loads(listed)["skills"])


async def main(awkward):
    for number, fields in enumerate(AWKWARD):
        (folder := awkward / f"skill-{number}").mkdir()
        text = f"---\nname: {folder.name}\n{fields}\n---\nBody.\n"
        (folder / "SKILL.md").write_text(text, encoding="utf-8")
    assert visible(awkward) == len(AWKWARD)

    for over in (over_stdio, over_http):
        for mode, version in (("auto", "2026-07-28"), ("legacy", "2025-11-25")):
            async with over(EXAMPLES, mode, extended=False) as client:
                assert client.protocol_version == version
                await use_tools(client)
            async with over(EXAMPLES, mode) as client:
                assert "refund-policy" not in str((await client.list_tools()).tools)
                await verify_skills(client, EXAMPLES)
        async with over(awkward, "auto") as client:
            await verify_skills(client, awkward)
    async with over_stdio(PUBLIC, "auto") as client:
        await verify_skills(client, PUBLIC)


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(Path(folder)))
