// The sources and their health. Each is asked on its own, so one that is down holds up no other.

import { get, post, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { go, link } from "../lib/route.js";
import { badge, button, card, field, heading } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { failure, findings, sentence, toast, waiting } from "../parts/states.js";

/** @type {Record<string, string>} */
const KINDS = { default: "folder + library", embedded: "library" };

/** @param {Visit} visit */
export function sourcesView({ overview, signal }) {
  return [
    heading(
      "Sources",
      "Where skills come from. If two offer the same name, the earlier one wins.",
      button("Check again", () => go()),
      button("Add source", () => register(overview.config), { kind: "primary", icon: "plus" }),
    ),
    overview.sources.map((source) => sourceCard(source, overview.config, signal)),
  ];
}

/** @param {Source} source @param {string} config @param {AbortSignal} signal */
function sourceCard({ name, kind, location, writable, removable }, config, signal) {
  const status = h("span", { class: "row", role: "status" }, badge("Checking…"));
  const details = h("div", "", waiting("it to answer"));
  get("source", { source: name }, signal).then(
    (/** @type {Health} */ health) => {
      const skills = h(
        "a",
        { href: link("skills", { source: name }) },
        count(health.skills, "skill"),
      );
      const fault = faultOf(health.outages);
      const state = fault ? badge(fault, "warning", "warning") : badge("Healthy", "good", "check");
      fill(status, skills, state);
      fill(details, problems(health));
    },
    (error) => {
      fill(status, badge("Unavailable", "error", "error"));
      fill(details, failure(error));
    },
  );
  const title = [name, badge(KINDS[kind] ?? kind), !writable && badge("read-only", "", "lock")];
  const look = /** @type {const} */ ({
    kind: "small quiet",
    icon: "trash",
    label: `Remove ${name}`,
  });
  return card(
    h("span", "row", title),
    [status, removable && button("", () => unregister(name, config), look)],
    h("div", "body stack", h("p", "mono hint", location), details),
  );
}

/** @param {Outages} outages */
function faultOf({ unavailable, stale }) {
  if (stale) return "Stale";
  return unavailable.length > 0 && "Partly unavailable";
}

/** @param {Health} health */
function problems({ finding_count: total, findings: shown, outages }) {
  const title =
    count(total, "finding") + (total > shown.length ? `; the first ${shown.length}` : "");
  return (
    total > 0 &&
    h("details", { open: !!faultOf(outages) }, h("summary", "", title), findings(shown))
  );
}

/** @param {string} config */
async function register(config) {
  const name = h("input", { required: true, placeholder: "team" });
  const location = h("input", {
    required: true,
    placeholder: "./team-skills",
    spellcheck: "false",
  });
  const kinds = "A folder, `library:DIR`, `https://…` or `redis://…`.";
  const secrets = `For git, S3, a database or anything with a password, edit \`${config}\`. This page handles no credentials.`;
  const fields = [
    field("Name", name),
    field("Location", location, sentence(`${kinds} ${secrets}`)),
  ];
  /** @param {AbortSignal} signal */
  const action = (signal) => post("source", { name: name.value, location: location.value }, signal);
  if (!(await ask({ title: "Add a source", verb: "Add", canStop: true }, fields, action))) return;
  toast(`Added ${name.value}`);
  go();
}

/** @param {string} source @param {string} config */
async function unregister(source, config) {
  const text = h(
    "p",
    "",
    sentence(`Its entry is taken out of \`${config}\`. No skill is deleted.`),
  );
  const action = () => remove("source", { source });
  if (!(await ask({ title: `Remove ${source}?`, verb: "Remove", kind: "danger" }, text, action)))
    return;
  toast(`Removed ${source}`);
  go();
}
