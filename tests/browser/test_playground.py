import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from actions import chip, figure, follow, press, sees, send
from playwright.sync_api import expect

KEY = "sk-test-0123456789abcdef"


class Chat(BaseHTTPRequestHandler):
    """Chat Completions that stop in the middle of the answer until the test lets them go on."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if request["messages"][-1]["content"] == "fail":
            self.send_response(401)
            self.end_headers()
            error = {"message": f"Wrong key: {self.headers['authorization']}"}
            self.wfile.write(json.dumps({"error": error}).encode())
            return
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        if request["messages"][-1]["content"] == "nothing":
            self.chunk({"role": "assistant", "content": ""}, "stop")
            self.wfile.write(b"data: [DONE]\n\n")
            return
        self.chunk({"role": "assistant", "content": "First half,"})
        self.server.go_on.wait()
        usage = {"prompt_tokens": 1200, "completion_tokens": 7}
        usage["prompt_tokens_details"] = {"cached_tokens": 1024}
        self.chunk({"content": " second half."}, "stop", usage)
        self.wfile.write(b"data: [DONE]\n\n")

    def chunk(self, delta, finish=None, usage=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        self.wfile.write(f"data: {json.dumps({'choices': [choice], 'usage': usage})}\n\n".encode())


@pytest.fixture
def model(examples):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Chat)
    server.go_on = threading.Event()
    threading.Thread(target=server.serve_forever).start()
    options = ["--api", "openai-chat", "--base-url", f"http://127.0.0.1:{server.server_port}/v1"]
    examples.start(*options, "--model", "mock", env={"OPENAI_API_KEY": KEY})
    yield server
    server.go_on.set()
    server.shutdown()
    server.server_close()


def test_eager_saves_a_round_and_the_chips_change_the_run(studio):
    studio.skill("skills/refunds", "Refunds take five days.")
    page = studio.open("playground")
    sees(page, "Scripted model")
    lazy, eager = send(page, "How long do refunds take?")
    sees(page, "Against A, B took 1 round less")
    expect(figure(lazy, "Rounds")).to_have_text("2")
    expect(figure(eager, "Rounds")).to_have_text("1")
    lazy.get_by_text("load_skill_reference").click()
    expect(lazy.locator(".call pre")).to_contain_text("Refunds take five days.")
    expect(eager.locator(".call")).to_have_count(0)

    eager.get_by_text("Deliveries").click()
    chip(eager, "refunds", "Lazy").click()
    expect(page.locator(".figures")).to_have_count(0)
    expect(page.locator(".verdict")).to_be_empty()
    press(page, "Send to both")
    sees(page, "B took as many rounds, as many input tokens")
    assert not (studio.folder / "skillbelt.yaml").exists()


def test_both_answers_arrive_live_with_the_model_s_own_usage(examples, model):
    page = examples.open("playground")
    sides = send(page, "Hello")
    expect(page.locator(".answer")).to_have_text(["First half,"] * 2)
    expect(page.get_by_text("Scripted model")).to_have_count(0)
    expect(page.get_by_text("Waiting for the model")).to_have_count(2)
    model.go_on.set()
    expect(page.locator(".answer")).to_have_text(["First half, second half."] * 2)
    for side in sides:
        for name, value in {"Tokens in": "1,200", "Cached": "1,024", "Tokens out": "7"}.items():
            expect(figure(side, name)).to_have_text(value)


def test_a_run_can_be_stopped(examples, model):
    page = examples.open("playground")
    send(page, "Hello")
    expect(page.locator(".answer")).to_have_text(["First half,"] * 2)
    press(page, "Stop")
    expect(page.get_by_text("Stopped.")).to_have_count(2)
    sees(page, "Send to both")


def test_a_model_s_refusal_is_shown_without_the_key(examples, model):
    page = examples.open("playground")
    side, _ = send(page, "fail")
    expect(side.get_by_role("alert")).to_contain_text("Wrong key")
    assert KEY not in page.content()


def test_runs_without_an_answer_are_not_compared(examples, model):
    page = examples.open("playground")
    side, _ = send(page, "nothing")
    sees(side, "The model gave no answer.")
    sees(page, "There is nothing to compare")
    expect(page.get_by_label("Message", exact=True)).to_have_value("nothing")


def test_a_follow_up_joins_the_conversation_and_each_turn_shows_its_note(studio):
    studio.skill("skills/refunds", "Refunds take five days.")
    studio.skill("skills/shipping", "Shipping is on Tuesdays.")
    studio.write("skillbelt.yaml", "agents: { bot: { skills: { listing: names } } }")
    page = studio.open("playground")
    lazy, eager = send(page, "How long do refunds take?")
    sees(page, "B took 1 round less")
    send(page, "On which day of the week is your shipping?")
    sees(page, "B took 2 rounds less")
    expect(lazy.locator(".note pre")).to_contain_text(["About refunds.", "About shipping."])
    expect(eager.get_by_text("No note is added")).to_have_count(2)
    expect(figure(lazy, "Rounds")).to_have_text("4")
    press(page, "Start over")
    expect(page.locator(".turn")).to_have_count(0)

    page.get_by_label("Agent").select_option("Every skill")
    page.wait_for_url("**agent=*")
    expect(page.get_by_label("Message", exact=True)).to_have_value("How long do refunds take?")
    follow(page, "Agents")
    page.get_by_label("For this first message").fill("How long do refunds take?")
    expect(page.locator(".note")).to_contain_text("refunds: About refunds.")


def test_a_source_that_hangs_is_waited_for_in_words(studio, silent):
    source = f"sources: {{ slow: 'http://127.0.0.1:{silent.getsockname()[1]}/' }}"
    studio.write("skillbelt.yaml", source)
    sees(studio.open("playground"), "Waiting for the sources")


def test_both_sides_have_the_version_that_the_agent_is_held_to(studio):
    for version in ["1.0.0", "2.0.0"]:
        studio.publish("refunds", f"Rules of {version}.", version=version)
    studio.write("skillbelt.yaml", "agents:\n  bot:\n    skills: { eager: [refunds@^1] }\n")
    lazy, eager = send(studio.open("playground"), "About refunds")
    expect(lazy).to_contain_text("Rules of 1.0.0.")
    expect(eager).to_contain_text("refunds^1")
