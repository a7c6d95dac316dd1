// One message's run as it happens: its note, and then text, tool calls and rounds in order.

import { add, fill, h } from "../lib/dom.js";
import { count, duration, number } from "../lib/format.js";
import { badge, facts, verbatim } from "../parts/controls.js";
import { failure, notice, waiting } from "../parts/states.js";

/** @typedef {{rounds: number, input: number, cached: number, output: number, ms: number}} Totals */

export class Turn {
  /** The server's number for its answer, which a follow-up names. @type {number | undefined} */
  answer;
  /** Of the whole conversation so far. @type {Totals} */
  #totals = { rounds: 0, input: 0, cached: 0, output: 0, ms: 0 };
  #began;
  #rounds = 0;
  #isEstimate = false;
  #isAnswered = false;
  #figures;
  #steps = h("ol", "steps");
  #wait = h("div", "", waiting("the sources"));
  /** The round under way. @type {{step: HTMLElement, label: HTMLElement, text: HTMLElement} | null} */
  #open = null;

  /** @param {string} message @param {HTMLElement} figures For the totals. @param {Turn} [before] */
  constructor(message, figures, before) {
    if (before) [this.#totals, this.#isEstimate] = [{ ...before.#totals }, before.#isEstimate];
    this.#began = this.#totals.ms;
    this.#figures = figures;
    this.element = h("div", "turn", h("p", "message", message), this.#steps, this.#wait);
    this.#draw();
  }

  /** @param {RunEvent} event */
  take(event) {
    this.#totals.ms = this.#began + event.ms;
    fill(this.#wait, waiting("the model"));
    if (event.type === "text") this.#current().text.append(event.text);
    else if (event.type === "note") this.add(turnNote(event));
    else if (event.type === "round") this.#finishRound(event);
    else if (event.type === "done") this.#finish(event);
    else this.add(failure(event.text));
    this.#draw();
  }

  /** @param {Child} remark */
  add(remark) {
    add(this.#steps, h("li", "", remark));
  }

  /** The totals, if the model gave a whole answer. */
  end() {
    this.#wait.remove();
    return this.#isAnswered ? this.#totals : null;
  }

  #current() {
    if (!this.#open) {
      const label = h("p", "hint", `Round ${this.#rounds + 1}`);
      const text = h("p", "answer");
      this.#open = { step: this.#steps.appendChild(h("li", "", label, text)), label, text };
    }
    return this.#open;
  }

  /** @param {Round & {ms: number}} round */
  #finishRound({ usage, estimate, calls, ms }) {
    const { step, label } = this.#current();
    const input = estimate ?? usage.uncached + usage.cache_read + usage.cache_write;
    label.append(
      ` · ${estimate === null ? "" : "≈"}${count(input, "token")} in · at ${duration(ms)}`,
    );
    add(step, calls.map(toolCall));
    this.#open = null;
    this.#isEstimate ||= estimate !== null;
    this.#rounds += 1;
    this.#totals.rounds += 1;
    this.#totals.input += input;
    this.#totals.cached += usage.cache_read;
    this.#totals.output += usage.output;
  }

  /** @param {Done} done */
  #finish({ cut_off, unanswered, is_empty, answer }) {
    this.answer = answer;
    this.#isAnswered = !cut_off && !is_empty && unanswered.length === 0;
    if (cut_off) this.add(notice("warning", "The model was stopped before it finished."));
    if (unanswered.length > 0) {
      this.add(
        notice("warning", `The model called ${unanswered.join(", ")}, which it wasn’t offered.`),
      );
    } else if (is_empty) this.add(notice("warning", "The model gave no answer."));
  }

  #draw() {
    const { rounds, input, cached, output, ms } = this.#totals;
    /** @param {number} value */
    const reported = (value) => (this.#isEstimate ? "–" : number(value));
    const figures = facts(
      [
        ["Rounds", number(rounds)],
        ["Tokens in", (this.#isEstimate ? "≈" : "") + number(input)],
        ["Cached", reported(cached)],
        ["Tokens out", reported(output)],
        ["Time", duration(ms)],
      ],
      "figures",
    );
    const why = "The model reports no usage, so the input is our own count of each request.";
    fill(this.#figures, figures, this.#isEstimate && h("p", "hint footnote", why));
  }
}

/** What is appended to a user's message. @param {Note} note */
export function turnNote({ text, tokens }, open = false) {
  if (!text) return h("p", "hint", "No note is added to this message.");
  const summary = h("summary", "", h("b", "", "Note"), ` · ${count(tokens, "token")}`);
  return h("details", { class: "note", open }, summary, verbatim(text));
}

/** @param {Call} call */
function toolCall({ name, arguments: given, result, failed }) {
  const text = h("span", "mono", h("b", "", name), ` ${JSON.stringify(given)} `);
  return h(
    "details",
    "call",
    h("summary", "", text, failed && badge("failed", "error")),
    verbatim(result),
  );
}
