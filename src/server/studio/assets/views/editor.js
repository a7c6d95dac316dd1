// Writing a skill. The library checks it as it is typed, and no failure clears the text.

import { get, post } from "../lib/api.js";
import { fill, h, latest } from "../lib/dom.js";
import { Draft, MANIFEST } from "../lib/draft.js";
import { count } from "../lib/format.js";
import { go, holdWhile, link, remember } from "../lib/route.js";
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
import { markdown } from "../parts/markdown.js";
import {
  empty,
  failure,
  findings,
  hasCode,
  notice,
  sentence,
  waiting,
  written,
} from "../parts/states.js";
import { mergeNotices, savedSince } from "./conflict.js";
import { revisionId } from "./history.js";
import { backToSkills } from "./skills.js";

const TYPING_PAUSE = 200;
const FRONTMATTER = /^\uFEFF?---\n(?:.*\n)*?---(?:\n|$)/;

/** @param {Visit} visit */
export async function editorView({ params, overview, signal }) {
  const at = params.get("at") ?? "";
  /** @type {Skill | null} */
  const skill = at ? await get("skill", { skill: at }, signal) : null;
  const libraries = overview.sources.filter((source) => source.writable);
  if (skill?.broken) return empty("error", "This skill can’t be opened", sentence(skill.broken));
  const source = skill ? skill.writable && skill.source : libraries[0]?.name;
  if (!source) return empty("lock", "Read-only", "Only the skills of a library can be edited.");

  const draft = new Draft(source, at, skill);
  const editor = new Editor(draft, signal);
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
    // Once it has been saved, it is a skill of that library.
    if (draft.base) target.value = draft.source;
    else draft.source = chosen;
    editor.check();
  });
  return [
    skill ? backLink(skill.name, link("skill", { at })) : backToSkills(),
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
  /** The file that was asked for last, which may still be on its way. */
  #wanted = MANIFEST;
  #text = h("textarea", { class: "mono", spellcheck: "false" });
  #files = h("div", "row files");
  #status = h("span", { role: "status" });
  #banner = h("div", "stack");
  #findings = h("div");
  #preview = h("div", { class: "preview", tabindex: 0 });

  /** @param {Draft} draft @param {AbortSignal} leaving */
  constructor(draft, leaving) {
    this.draft = draft;
    this.leaving = leaving;
    this.check = latest(
      (signal) => this.#check(signal),
      (error) => {
        fill(this.#status);
        fill(this.#findings, failure(error));
      },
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
    this.#wanted = path;
    const text = await this.draft.read(path);
    if (this.#wanted !== path) return;
    this.#path = path;
    this.#text.value = text ?? "";
    this.#text.disabled = text === null;
    this.#text.placeholder = text === null ? "This isn’t UTF-8 text. It is kept as it is." : "";
    this.#text.ariaLabel = `Text of ${path}`;
    const remove = () => this.#removeFile(path);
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
    const { draft } = this;
    const [unresolved] = draft.unresolved;
    if (draft.disputes.length > 0) {
      return this.#showMerge(notice("error", "Choose whose change to keep first."));
    }
    if (unresolved) {
      const text = `Choose between the marked lines in ${unresolved}, and delete the markers.`;
      return fill(this.#banner, notice("error", text));
    }
    fill(this.#banner, waiting("the library"));
    const answer = await draft.save().catch(async (error) => {
      fill(this.#banner, failure(error));
      if (hasCode(error, "conflict") && draft.base) await this.#showConflict(draft.base);
    });
    if (!answer) return;
    const { revision } = answer;
    const isCurrent = revision.status === "current";
    const caveat = isCurrent ? "" : " as a prerelease, which agents get only by asking for it";
    written(`Saved ${revision.name}${caveat}`, answer);
    if (this.leaving.aborted) return;
    const history = isCurrent ? {} : { tab: "history", revision: revisionId(revision) };
    if (!draft.isChanged) return go(link("skill", { at: draft.at, ...history }));
    remember(link("edit", { at: draft.at }));
    fill(this.#banner, notice("info", "What you changed during that save isn’t saved yet."));
  }

  /** @param {AbortSignal} signal */
  async #check(signal) {
    const isMarkdown = /\.md$/i.test(this.#path);
    const preview = isMarkdown ? this.#text.value.replace(FRONTMATTER, "") : "";
    /** @type {{findings: Finding[], body: Step[]}} */
    const checked = await post("check", { ...this.draft.edit, preview }, signal);
    const isMerging = this.draft.unresolved.length + this.draft.disputes.length > 0;
    fill(
      this.#status,
      isMerging ? badge("Merge unfinished", "warning") : verdict(checked.findings),
    );
    fill(this.#findings, findings(checked.findings));
    const none = h("p", "body hint", "Only Markdown has a preview.");
    fill(this.#preview, isMarkdown ? markdown(checked.body) : none);
  }

  async #addFile() {
    const input = h("input", { required: true, placeholder: "references/guide.md" });
    const path = field("Path", input, "Within the skill’s folder. Mention it in the instructions.");
    const add = async () => this.open(await this.draft.add(input.value.trim()));
    if (await ask({ title: "Add a file", verb: "Add" }, path, add)) this.#text.focus();
  }

  /** @param {string} path */
  async #removeFile(path) {
    if (this.draft.hasUnsavedText(path)) {
      const text = h("p", "", "What you wrote in it hasn’t been saved, and will be lost.");
      if (!(await ask({ title: `Remove ${path}?`, verb: "Remove", kind: "danger" }, text))) return;
    }
    this.draft.delete(path);
    await this.open(MANIFEST);
  }

  /** What the other person did, and the way on. @param {{name: string, digest: string}} base */
  async #showConflict({ name, digest }) {
    const { source } = this.draft;
    const theirs = await savedSince({ source, name, digest });
    // It comes back as they left it. If they had changed it, saving then offers the merge.
    const restore = async () => {
      /** @type {Revision[]} */
      const removed = await get("removed", { source });
      const last = removed.find((revision) => revision.name === name);
      if (last) await post("restore", { source, name, base: last.digest });
      await this.save();
    };
    const [what, action] = theirs
      ? ["saved", button("Merge their changes", () => this.#merge())]
      : ["deleted", button("Restore it and save", restore)];
    const title = h("strong", "", `Someone else ${what} this skill while you were editing. `);
    const text = h("p", "", title, "Your text is still here.");
    fill(this.#banner, notice("warning", h("div", "row spread", text, action)), theirs?.changes);
  }

  async #merge() {
    // The merged text replaces the editor's, and would take what was typed meanwhile with it.
    this.element.inert = true;
    try {
      await this.draft.merge();
      await this.open(this.draft.unresolved[0] ?? MANIFEST);
    } finally {
      this.element.inert = false;
    }
    this.#showMerge();
    this.#text.focus();
  }

  /** @param {Child} [refusal] */
  #showMerge(refusal) {
    const onSettled = () => {
      this.#showMerge();
      return this.open(this.draft.paths.includes(this.#path) ? this.#path : MANIFEST);
    };
    fill(this.#banner, refusal, mergeNotices(this.draft, onSettled));
  }
}

/** @param {Finding[]} found */
function verdict(found) {
  const errors = found.filter(({ severity }) => severity === "error").length;
  if (errors > 0) return badge(count(errors, "error"), "error", "error");
  if (found.length > 0) return badge(count(found.length, "warning"), "warning", "warning");
  return badge("Valid", "good", "check");
}
