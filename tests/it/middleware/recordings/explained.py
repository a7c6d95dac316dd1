"""Every way in which we differ from an SDK's reading, or from what rig's client sent back."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class Difference:
    server: str
    path: str
    ours: Any
    theirs: Any
    exchange: dict[str, Any]


@dataclass
class Explanation:
    """`place` is a pattern for `server:path`."""

    why: str
    place: str
    holds: Callable[[Difference], bool]

    def covers(self, difference: Difference) -> bool:
        place = f"{difference.server}:{difference.path}"
        return bool(re.fullmatch(self.place, place)) and self.holds(difference)


def is_left_out_by_rig(difference: Difference) -> bool:
    return difference.theirs is None


def in_test(*names: str) -> Callable[[Difference], bool]:
    return lambda difference: any(name in difference.exchange["conversation"] for name in names)


def has_native_limit(difference: Difference) -> bool:
    pattern = r'"native_finish_reason":"(length|max_output_tokens)"'
    return re.search(pattern, difference.exchange["response"]) is not None


def is_audio(difference: Difference) -> bool:
    return (
        f'"audio_tokens":{difference.ours - difference.theirs}' in difference.exchange["response"]
    )


EXPLANATIONS = [
    Explanation(
        "Calls in a turn that was cut off may be incomplete, so we list none",
        r".*:read\.calls",
        lambda it: it.ours == [] and it.exchange["ours"]["cut_off"],
    ),
    Explanation(
        "OpenRouter labels a truncated call `tool_calls`; we read `native_finish_reason` too",
        r"openrouter:read\.finished",
        lambda it: it.ours is False and has_native_limit(it),
    ),
    Explanation(
        "Gemini gave the call no id, so we number it for the host",
        r"gemini:read\.calls\[\]\.id",
        lambda it: it.theirs is None and it.ours.startswith("call-"),
    ),
    Explanation(
        "Mistral counts audio in the total and not in the prompt; we count it as input",
        r"mistral:read\.input",
        is_audio,
    ),
    Explanation(
        "A gateway ends Anthropic's stream with `[DONE]`, on which the SDK fails",
        r"anthropic:read\.error",
        lambda it: it.ours is False and it.exchange["response"].rstrip().endswith("[DONE]"),
    ),
    Explanation(
        "We send back a field of the server's that its SDK's request types have; rig drops it",
        r"anthropic:sent\[\]\.content\[\]\.caller|.*:sent\[\]\.(phase|status|id)",
        is_left_out_by_rig,
    ),
    Explanation(
        "We send back a Chat server's own field as it came, as users of OpenAI's SDK do",
        r"(copilot|doubleword|mistral|openrouter):sent\[\]\."
        r"(padding|reasoning|reasoning_details(\[\]\.format)?|tool_calls\[\]\.index)",
        is_left_out_by_rig,
    ),
    Explanation(
        "rig spells out a default: `thought: false`, `prefix: false`, or `index: 0` on every call",
        r"(gemini|mistral|deepseek):sent.*\.(thought|prefix|index)",
        lambda it: it.theirs in (False, 0),
    ),
    Explanation(
        "rig renames `reasoning` to `reasoning_content`",
        r"doubleword:sent\[\]\.reasoning_content",
        lambda it: it.ours is None and '"reasoning":' in it.exchange["response"],
    ),
    Explanation(
        "rig moves a signature from the answer to the thought; we leave it on its part",
        r"gemini:sent\[\]\.parts\[\]\.thoughtSignature",
        in_test("five_turn_chat_history_stress"),
    ),
    Explanation(
        "rig turns a refusal into text; we send it back as `refusal`",
        r"openrouter:sent\[\]\.(content|refusal)",
        in_test("refusal_survives_into_history"),
    ),
    Explanation(
        "rig writes xAI's `output_text` back as a string",
        r"xai:sent\[\]\.content\[\]\.type",
        lambda it: (it.ours, it.theirs) == ("output_text", "text"),
    ),
    Explanation(
        "Gemini 3 gives its calls ids, and was recorded making calls only in streams",
        r"gemini:streamed\[\]\.parts\[\]\.functionCall\.id",
        lambda it: "gemini-3" in it.exchange["path"],
    ),
    Explanation(
        "rig's test renames the model's call",
        r"(anthropic|gemini):sent.*\.name",
        in_test("repaired_invalid_call", "repair_renames_tool_call"),
    ),
    Explanation(
        "rig's test writes the model's turn itself, as plain text",
        r"(doubleword|groq|xai|gemini):sent(\[\]\.parts)?",
        in_test("prompt_caching/", "code_execution_replayed_in_chat_history"),
    ),
]
