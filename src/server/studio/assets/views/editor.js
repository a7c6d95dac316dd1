// Writing a skill. The library checks it as it is typed, and no failure clears the text.

import { get, post } from "../lib/api.js";
import { fill, h, latest } from "../lib/dom.js";
import { Draft, MANIFEST } from "../lib/draft.js";
import { count } from "../lib/format.js";
import { go, holdWhile, link } from "../lib/route.js";
import {
  backLink,
  badge,
  button,
  card,
  field,
  heading,
  select,
  sourceOptions,
} from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { diff } from "../parts/diff.js";
import { markdown } from "../parts/markdown.js";
import { empty, failure, findings, hasCode, notice, toast } from "../parts/states.js";

const TYPING_PAUSE = 200;
const FRONTMATTER = /^\uFEFF?---\n(?:.*\n)*?---(?:\n|$)/;

/** @param {Visit} visit */
export async function editorView({ params, overview, signal }) {
  const at = params.get("at") ?? "";
  /** @type {Skill | null} */
  const skill = at ? await get("skill", { skill: at }, signal) : null;
  const libraries = overview.sources.filter((source) => source.writable);
  const source = skill ? skill.writable && skill.source : libraries[0]?.name;
  if (!source) return empty("lock", "Read-only", "Only the skills of a library can be edited.");

  const draft = new Draft(source, at, skill);
  const editor = new Editor(draft);
  await editor.open(MANIFEST);
  signal.throwIfAborted();
  holdWhile(() => draft.isChanged);

  const save = button("Save", () => editor.save(), { kind: "primary" });
  /** @param {KeyboardEvent} event */
  const onKey = (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    save.click();
  };
  addEventListener("keydown", onKey, { signal });
  const target = select("Library", sourceOptions(libraries), source, (chosen) => {
    draft.source = chosen;
    editor.check();
  });
  return [
    skill ? backLink(skill.name, link("skill", { at })) : backLink("Skills", link("skills")),
    heading(
      skill ? `Edit ${skill.name}` : "New skill",
      "Saving publishes it. Conversations that have begun keep the revision they have.",
      !skill && libraries.length > 1 && target,
      save,
    ),
    editor.element,
  ];
}

class Editor {
  #path = MANIFEST;
  #text = h("textarea", { class: "mono", spellcheck: "false" });
  #files = h("div", "row files");
  #status = h("span", { role: "status" });
  #banner = h("div", "stack");
  #findings = h("div");
  #preview = h("div", { class: "preview", tabindex: 0 });

  /** @param {Draft} draft */
  constructor(draft) {
    this.draft = draft;
    this.check = latest(
      (signal) => this.#check(signal),
      (error) => fill(this.#findings, failure(error)),
    );
    this.#text.addEventListener("input", () => {
      draft.write(this.#path, this.#text.value);
      this.check(TYPING_PAUSE);
    });
    const writing = h("section", "card", h("header", "", this.#files), this.#text);
    const reading = h("div", "stack", this.#findings, card("Preview", this.#status, this.#preview));
    this.element = h("div", "stack", this.#banner, h("div", "halves editor", writing, reading));
  }

  /** @param {string} path */
  async open(path) {
    const text = await this.draft.read(path);
    this.#path = path;
    this.#text.value = text ?? "";
    this.#text.disabled = text === null;
    this.#text.placeholder = text === null ? "This isn’t UTF-8 text. It is kept as it is." : "";
    this.#text.ariaLabel = `Text of ${path}`;
    const remove = () => {
      this.draft.delete(path);
      return this.open(MANIFEST);
    };
    fill(
      this.#files,
      select(
        "File",
        this.draft.paths.map((each) => [each, each]),
        path,
        (chosen) => {
          this.open(chosen).catch((error) => fill(this.#banner, failure(error)));
        },
      ),
      path !== MANIFEST && button("Remove file", remove, { kind: "small quiet", icon: "trash" }),
      button("Add file", () => this.#addFile(), { kind: "small quiet", icon: "plus" }),
    );
    this.check();
  }

  async save() {
    const [unresolved] = this.draft.unresolved;
    if (unresolved) {
      const text = `Choose between the marked lines in ${unresolved}, and delete the markers.`;
      return fill(this.#banner, notice("error", text));
    }
    try {
      const { name, address } = await post("skill", this.draft.edit);
      toast(`Saved ${name}`);
      go(link("skill", { at: address }));
    } catch (error) {
      const base = hasCode(error, "conflict") && this.draft.skill;
      fill(this.#banner, base ? await this.#conflict(base) : failure(error));
    }
  }

  /** @param {AbortSignal} signal */
  async #check(signal) {
    const isMarkdown = /\.md$/i.test(this.#path);
    const preview = isMarkdown ? this.#text.value.replace(FRONTMATTER, "") : "";
    /** @type {{findings: Finding[], body: Step[]}} */
    const checked = await post("check", { ...this.draft.edit, preview }, signal);
    fill(this.#status, verdict(checked.findings));
    fill(this.#findings, findings(checked.findings));
    const none = h("p", "body hint", "Only Markdown has a preview.");
    fill(this.#preview, isMarkdown ? markdown(checked.body) : none);
  }

  async #addFile() {
    const input = h("input", { required: true, placeholder: "references/guide.md" });
    const path = field("Path", input, "Within the skill’s folder. Mention it in the instructions.");
    await ask({ title: "Add a file", verb: "Add" }, path, () => {
      const name = input.value.trim();
      if (!this.draft.paths.includes(name)) this.draft.write(name, "");
      return this.open(name);
    });
  }

  /** What the other person did, and the way on. @param {Skill} base */
  async #conflict({ source, name, digest }) {
    /** @type {Revision[]} */
    const revisions = await get("history", { source, name });
    /** @param {string} what @param {HTMLElement} action */
    const banner = (what, action) => {
      const title = h("strong", "", `Someone else ${what} this skill while you were editing. `);
      return notice(
        "warning",
        h("div", "row spread", h("p", "", title, "Your text is still here."), action),
      );
    };
    if (!revisions.some(({ status }) => status === "current")) {
      const restore = () => post("rollback", { source, name, digest }).then(() => this.save());
      return banner("deleted", button("Restore it and save", restore));
    }
    const theirs = await get("diff", { source, name, from: digest });
    return [
      banner(
        "saved",
        button("Merge their changes", () => this.#merge()),
      ),
      diff(theirs),
    ];
  }

  async #merge() {
    await this.draft.merge();
    const { unresolved } = this.draft;
    await this.open(unresolved[0] ?? MANIFEST);
    const clash = `You both changed the same lines of ${unresolved.join(", ")}. Both texts are there, between markers.`;
    const merged = "Their changes are merged with yours. Look it over, then save.";
    fill(this.#banner, unresolved.length > 0 ? notice("warning", clash) : notice("info", merged));
    this.#text.focus();
  }
}

/** @param {Finding[]} found */
function verdict(found) {
  const errors = found.filter(({ severity }) => severity === "error").length;
  if (errors > 0) return badge(count(errors, "error"), "error", "error");
  if (found.length > 0) return badge(count(found.length, "warning"), "warning", "warning");
  return badge("Valid", "good", "check");
}
