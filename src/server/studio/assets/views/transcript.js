// A run as it happens: text, tool calls and rounds in order, under their running totals.

import { add, fill, h } from "../lib/dom.js";
import { count, duration, number } from "../lib/format.js";
import { badge, facts, verbatim } from "../parts/controls.js";
import { failure, notice } from "../parts/states.js";

/** @typedef {{rounds: number, input: number, cached: number, output: number, ms: number}} Totals */

export class Transcript {
  /** @type {Totals} */
  #totals = { rounds: 0, input: 0, cached: 0, output: 0, ms: 0 };
  #isEstimate = false;
  #isDone = false;
  #figures = h("div");
  #steps = h("ol", { class: "steps", "aria-busy": "true" });
  /** The round under way. @type {{step: HTMLElement, label: HTMLElement, text: HTMLElement} | null} */
  #open = null;
  element = h("div", "", this.#figures, this.#steps);

  constructor() {
    this.#draw();
  }

  /** @param {RunEvent} event */
  take(event) {
    this.#totals.ms = event.ms;
    if (event.type === "text") this.#current().text.append(event.text);
    else if (event.type === "round") this.#finishRound(event);
    else if (event.type === "done") this.#finish(event);
    else this.add(failure(event.text));
    this.#draw();
  }

  /** @param {Child} remark */
  add(remark) {
    add(this.#steps, h("li", "", remark));
  }

  /** The totals, if the run finished. */
  end() {
    this.#steps.ariaBusy = null;
    return this.#isDone ? this.#totals : null;
  }

  #current() {
    if (!this.#open) {
      const label = h("p", "hint", `Round ${this.#totals.rounds + 1}`);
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
    this.#totals.rounds += 1;
    this.#totals.input += input;
    this.#totals.cached += usage.cache_read;
    this.#totals.output += usage.output;
  }

  /** @param {{cut_off: boolean, unanswered: string[]}} done */
  #finish({ cut_off, unanswered }) {
    this.#isDone = true;
    if (cut_off) this.add(notice("warning", "The model was stopped before it finished."));
    if (unanswered.length > 0) {
      this.add(
        notice("warning", `The model called ${unanswered.join(", ")}, which it wasn’t offered.`),
      );
    }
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
