"""The proxy as a server: what it passes on, whom it refuses, and how it is run."""

import json
import subprocess
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from pathlib import Path
from typing import Any

import pytest
from conftest import PROGRAM, Proxy, Start, eventually, write_skill
from standin import Seen, StandIn, Turn, with_a_skill_and_a_tool

CHAT = "/v1/chat/completions"
REQUEST: Any = {"model": "m", "messages": [{"role": "user", "content": "A private question"}]}


@dataclass
class Answer:
    status: int
    headers: HTTPMessage
    body: bytes


def send(proxy: Proxy, path: str = CHAT, body: Any = REQUEST, **headers: str) -> HTTPConnection:
    connection = HTTPConnection(proxy.url.removeprefix("http://"), timeout=60)
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request("GET" if body is None else "POST", path, data, named)
    return connection


def receive(connection: HTTPConnection) -> Answer:
    response = connection.getresponse()
    return Answer(response.status, response.headers, response.read())


def ask(proxy: Proxy, path: str = CHAT, body: Any = REQUEST, **headers: str) -> Answer:
    return receive(send(proxy, path, body, **headers))


def in_the_second_round(model: StandIn, stall: float = 0, status: int = 200) -> None:
    def script(seen: Seen) -> Turn:
        return Turn("Done.", [], status, stall) if seen.round else with_a_skill_and_a_tool(seen)

    model.script = script


def test_other_paths_and_agents_without_skills_pass_untouched(
    start: Start, model: StandIn, tmp_path: Path
) -> None:
    (tmp_path / "skillbelt.yaml").write_text("agents: {plain: {model: m}}")
    proxy, odd = (
        start(upstream=f"{model.url}/base/?tenant=1"),
        json.dumps(REQUEST, indent=3).encode(),
    )
    for asked, body, path in [
        ("/v1/models?limit=2", None, "/base/v1/models?tenant=1&limit=2"),
        ("/v1/files", bytes(range(256)) * 9000, "/base/v1/files?tenant=1"),
        (f"/agents/plain{CHAT}", odd, f"/base{CHAT}?tenant=1"),
    ]:
        answer, got = ask(proxy, asked, body, x_own="1", accept_encoding="br"), model.requests[-1]
        assert (answer.status, got.path, got.raw) == (200, path, body or b"")
        assert (got.headers["x-own"], got.headers["accept-encoding"]) == ("1", "br")
        assert "x-skillbelt-ledger" not in answer.headers
    assert ask(proxy, f"/agents/nobody{CHAT}").status == 404
    assert ask(proxy, "/v1/../../other", None).status == 400
    assert len(model.requests) == 3


def test_a_request_that_cannot_carry_skills_passes_and_a_header_says_why(
    start: Start, model: StandIn
) -> None:
    answer = ask(start(), body=REQUEST | {"n": 2})
    assert (answer.status, model.requests[0].body) == (200, REQUEST | {"n": 2})
    assert "`n`" in answer.headers["x-skillbelt-skipped"]


def test_the_upstreams_status_body_and_headers_come_through(start: Start, model: StandIn) -> None:
    proxy = start()
    answer = ask(proxy, authorization="Bearer sk-secret", idempotency_key="once")
    assert (answer.headers["x-request-id"], answer.headers["x-skillbelt-ledger"]) == (
        "req_2",
        "new",
    )
    assert [it.headers["authorization"] for it in model.requests] == ["Bearer sk-secret"] * 2
    assert [it.headers.get("idempotency-key") for it in model.requests] == ["once", None]

    in_the_second_round(model, status=429)
    answer = ask(proxy)
    assert (answer.status, answer.headers["x-ratelimit-remaining-requests"]) == (429, "99")
    assert json.loads(answer.body)["error"]["message"] == "Slow down"


def test_a_refusal_that_skills_may_have_caused_is_explained(start: Start, model: StandIn) -> None:
    model.script = lambda _: Turn(status=400, refusal="m does not support tools")
    answer = ask(start())
    assert (answer.status, b"does not support tools" in answer.body) == (400, True)
    assert "skills add tools" in answer.headers["x-skillbelt-advice"]


def test_a_model_that_never_stops_loading_is_an_error_that_sdks_do_not_retry(
    start: Start, model: StandIn
) -> None:
    model.script = lambda _: Turn(calls=[("load_skill_reference", {"name": "refunds"})])
    assert (ask(start()).status, len(model.requests)) == (422, 16)


def test_an_upstream_that_is_down_is_a_502(start: Start) -> None:
    with StandIn() as gone:
        proxy = start(upstream=f"{gone.url}/?key=sk-secret")
    answer = ask(proxy)
    assert answer.status == 502 and b"the upstream" in answer.body and b"sk-" not in answer.body


def test_the_log_has_a_line_for_a_request_without_its_text_or_key(
    start: Start, tmp_path: Path
) -> None:
    proxy = start()
    ask(proxy, f"{CHAT}?key=sk-secret", authorization="Bearer sk-secret")
    [line] = proxy.log(1)
    assert (line["path"], line["status"], line["rounds"], line["skills"]) == (
        CHAT,
        200,
        2,
        ["refunds"],
    )
    assert line["usage"]["output"] == 20 and 0 < line["added_ms"] < line["ms"]
    assert "private" not in proxy.file.read_text()
    assert not any(
        b"sk-secret" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()
    )


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_hangs_up_cancels_the_upstream_request(
    start: Start, model: StandIn, stream: bool
) -> None:
    in_the_second_round(model, stall=60)
    proxy = start()
    connection = send(proxy, body=REQUEST | {"stream": stream})
    eventually(lambda: len(model.requests) == 2)
    if stream:
        # Text has come while the second round is silent, and then a keep-alive does.
        with connection.getresponse() as response:
            lines = b"".join(iter(response.readline, b": keep-alive\n"))
        assert b"Let me lo" in lines
    connection.close()
    assert model.requests[1].hung_up.wait(30)
    assert proxy.log(1)[0]["status"] == 499


def test_foreign_hosts_and_origins_and_huge_bodies_are_refused(
    start: Start, model: StandIn
) -> None:
    proxy = start()
    assert ask(proxy, host="example.com").status == 403
    assert ask(proxy, origin="https://example.com").status == 403
    assert ask(proxy, origin="null").status == 403
    assert ask(proxy, body=b"", content_length=str(65 << 20)).status == 413
    assert ask(proxy, "/healthz", None).status == 200
    assert not model.requests
    assert ask(proxy, host="localhost:1", origin="http://localhost:3000").status == 200


def test_beyond_loopback_it_needs_a_token_which_goes_no_further(
    start: Start, model: StandIn, tmp_path: Path
) -> None:
    command = [PROGRAM, "proxy", "--upstream", model.url, "--port", "0", "--bind", "0.0.0.0"]
    refused = subprocess.run(
        command, cwd=tmp_path, env={}, capture_output=True, timeout=60, check=False
    )
    assert refused.returncode == 1 and b"SKILLBELT_PROXY_TOKEN" in refused.stderr

    proxy = start(SKILLBELT_PROXY_TOKEN="open sesame")
    assert [ask(proxy).status, ask(proxy, x_skillbelt_token="open").status] == [401, 401]
    assert ask(proxy, "/healthz", None, host="10.0.0.7").status == 200
    assert ask(proxy, host="skills.example.com", x_skillbelt_token="open sesame").status == 200
    assert not any("x-skillbelt-token" in request.headers for request in model.requests)


def test_sigterm_lets_a_stream_finish(start: Start, model: StandIn) -> None:
    in_the_second_round(model, stall=1)
    proxy = start()
    connection = send(proxy, body=REQUEST | {"stream": True})
    eventually(lambda: len(model.requests) == 2)
    proxy.process.terminate()
    body = receive(connection).body
    assert b"Done." in body and body.endswith(b"data: [DONE]\n\n")
    proxy.process.communicate(timeout=30)
    assert (proxy.process.returncode, proxy.log(1)[0]["status"]) == (0, 200)


def test_a_good_config_edit_is_taken_in_and_a_bad_one_is_not(
    start: Start, model: StandIn, tmp_path: Path
) -> None:
    model.script = lambda seen: Turn(seen.system)
    write_skill(tmp_path, "tone", "Be brief.")
    config = tmp_path / "skillbelt.yaml"
    config.write_text("agents: {a: {skills: [refunds]}}")
    proxy = start()
    assert b"About refunds." in ask(proxy, f"/agents/a{CHAT}").body
    edits = [
        "agents: {a: {skills: [tone]}}",
        "agents: {a: [",
        "agents: {a: {skills: {eagre: all}}}",
        "",
    ]
    for number, edit in enumerate(edits):
        proxy.log(2 * number + 1)
        config.write_text(edit)
        assert bool(proxy.log(2 * number + 2)[-1]["problems"]) == (number > 0)
        body = ask(proxy, f"/agents/a{CHAT}").body
        assert b"About tone." in body and b"About refunds." not in body
