"""Against llama.cpp's server at SKILLBELT_TEST_MODEL_URL, which somebody else wrote."""

import json
import os
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from conftest import Start


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/responses", "/v1/messages"])
def test_a_skill_round_is_completed_and_hidden(start: Start, path: str, stream: bool) -> None:
    proxy = start(upstream=os.environ["SKILLBELT_TEST_MODEL_URL"])
    said = [{"role": "user", "content": "Call load_skill_reference with name refunds."}]
    body = {"model": "local", "max_tokens": 60, "stream": stream}
    body["input" if path.endswith("responses") else "messages"] = said
    request = Request(
        proxy.url + path, json.dumps(body).encode(), {"content-type": "application/json"}
    )
    with build_opener(ProxyHandler({})).open(request, timeout=300) as response:
        assert b'"name":"load_skill_reference"' not in response.read()
    [line] = proxy.log(1)
    assert (line["status"], line["skills"], line.get("problem")) == (200, ["refunds"], None)
    assert line["rounds"] > 1
