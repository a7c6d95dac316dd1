// The agents of the config file. Changes are planned at once, and written only on Save.

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { go, holdWhile, link } from "../lib/route.js";
import { Trial } from "../lib/trial.js";
import { button, field, heading, linkButton, menu } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { empty, failure, hasCode, notice, sentence, toast } from "../parts/states.js";
import { attachedCard } from "./attached.js";
import { budgetCard, promptCard } from "./plan.js";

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

  const trial = new Trial(agent, await get("agent", { agent }, signal));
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
    menu(
      "tabs",
      "Agents",
      overview.agents.map((name) => [name, link("agents", { agent: name }), name === agent]),
    ),
    budgetCard(trial),
    h("div", "halves", attached, promptCard(trial)),
    bar,
  ];
}

/** Hidden while nothing is changed. @param {Trial} trial @param {string} config */
function saveBar(trial, config) {
  let base = trial.settings;
  const problem = h("div");
  const save = async () => {
    try {
      base = await post("agent", { ...trial.request, base });
      trial.change(base);
      toast(`Saved ${trial.agent}`);
    } catch (error) {
      fill(problem, hasCode(error, "conflict") ? conflict() : failure(error));
    }
  };
  const conflict = () => {
    const overwrite = async () => {
      base = await get("agent", { agent: trial.agent });
      await save();
    };
    const text =
      "Someone changed this agent in the file. Discard yours to see theirs, or save over it.";
    return notice("warning", h("div", "row spread", text, button("Save over theirs", overwrite)));
  };
  const actions = h(
    "div",
    "row",
    button("Discard", () => go()),
    button("Save", save, { kind: "primary" }),
  );
  const text = h("p", "", sentence(`Unsaved changes to \`${config}\``));
  const bar = h("div", "card savebar stack", problem, h("div", "row spread", text, actions));
  trial.watch(() => {
    bar.hidden = JSON.stringify(trial.settings) === JSON.stringify(base);
    fill(problem);
  });
  return bar;
}

/** @param {Overview} overview */
async function createAgent({ agents, config }) {
  const input = h("input", { required: true, pattern: ".*\\S.*", placeholder: "support" });
  const name = field("Name", input, sentence(`It is added to \`${config}\`, with no skills yet.`));
  const isDone = await ask({ title: "New agent", verb: "Create" }, name, async () => {
    const agent = input.value.trim();
    if (agents.includes(agent)) throw new Error(`There is already an agent \`${agent}\`.`);
    const settings = await get("agent", { agent });
    await post("agent", { agent, settings, base: settings });
  });
  if (isDone) location.hash = link("agents", { agent: input.value.trim() });
}
