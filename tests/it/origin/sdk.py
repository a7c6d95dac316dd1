"""Activates one skill with the Remote Skills SDK, and prints what it got."""

import asyncio
import json
import sys

from remote_skills import Origin, RemoteSkills
from remote_skills.archive import verify_cached_archive
from remote_skills.cache import DiskCache


async def main(url: str, name: str, wanted: str, folder: str) -> None:
    client = RemoteSkills(
        origins={"team": Origin(url, allow_loopback_http=True)},
        cache=DiskCache(folder, archive_verifier=verify_cached_archive),
    )
    async with client.session("team") as session:
        skill = await session.activate(name, wanted or None)
        paths = [file.path for file in await skill.list() if file.path != "SKILL.md"]
        files = {path: await skill.read(path) for path in paths}
        print(json.dumps({"instructions": skill.instructions.strip(), "files": files}))


asyncio.run(main(*sys.argv[1:]))
