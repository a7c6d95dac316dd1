// The agents of the config file. Changes are planned at once, and written only on Save.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { holdWhile, link } from "../lib/route.js";
import { NO_SKILLS } from "../lib/settings.js";
import { Trial } from "../lib/trial.js";
import { button, field, heading, linkButton, menu } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { empty, sentence } from "../parts/states.js";
import { attachedCard } from "./attached.js";
import { budgetCard, promptCard } from "./plan.js";
import { saveBar } from "./savebar.js";

/** @param {Visit} visit */
export async function agentsView({ params, overview, signal }) {
  const agent = params.get("agent") ?? overview.agents[0];
  const create = (kind = "") =>
    button("New agent", () => createAgent(overview), { kind, icon: "plus" });
  const summary = "Which skills each agent has, and how much of each goes into its prompt.";
  if (agent === undefined) {
    const text = sentence(
      `An agent is an entry in \`${overview.config}\` that your program asks for by name.`,
    );
    return [heading("Agents", summary), empty("agents", "No agents yet", text, create("primary"))];
  }

  const tabs = menu(
    "tabs",
    "Agents",
    overview.agents.map((name) => [name, link("agents", { agent: name }), name === agent]),
  );
  /** @type {Settings | null} */
  const saved = await get("agent", { agent }, signal);
  if (!saved)
    return [heading("Agents", summary, create()), tabs, noSuchAgent(agent, overview.config)];

  const trial = new Trial(agent, saved);
  const bar = saveBar(trial, overview.config);
  await trial.replan();
  signal.throwIfAborted();
  holdWhile(() => !bar.hidden);
  const attached = attachedCard(trial, overview.sources);
  const play = linkButton("Try in Playground", link("playground", { agent }), {
    icon: "playground",
  });
  return [
    heading("Agents", summary, play, create()),
    tabs,
    budgetCard(trial),
    h("div", "halves", attached, promptCard(trial)),
    bar,
  ];
}

/** @param {string} agent @param {string} config */
export function noSuchAgent(agent, config) {
  const text = `\`${config}\` has no agent \`${agent}\`. It may have been renamed or removed.`;
  return empty("agents", "No such agent", sentence(text));
}

/** @param {Overview} overview */
async function createAgent({ config }) {
  const input = h("input", { required: true, pattern: ".*\\S.*", placeholder: "support" });
  const name = field("Name", input, sentence(`It is added to \`${config}\`, with no skills yet.`));
  const create = () => post("agent", { agent: input.value.trim(), settings: NO_SKILLS });
  const isDone = await ask({ title: "New agent", verb: "Create" }, name, create);
  if (isDone) location.hash = link("agents", { agent: input.value.trim() });
}
