// What the editor holds: the files that were changed, over the revision that it started from.

import { post, readFile } from "./api.js";

export const MANIFEST = "SKILL.md";

const TEMPLATE = `---
name: my-skill
description: Say what this skill does, and when the model should use it.
---

# My skill

Write the instructions here.
`;

const MARKER = /^(<{7}|={7}|>{7})( |\r?$)/gm;
const MERGE_START = /^<{7} yours\r?$/gm;

export class Draft {
  /** The paths that the base has. @type {Set<string>} */
  #paths;
  /** Each file that was opened, as the base has it. @type {Map<string, string | null>} */
  #stored = new Map();
  /** Each changed file's text, or null if it was deleted. @type {Map<string, string | null>} */
  #changes = new Map();
  /** The files that a merge marked, each with how many of its own lines look like markers.
   * @type {Map<string, number>} */
  #marked = new Map();
  /** The files that both changed and that can't be merged by lines. @type {Set<string>} */
  #disputed = new Set();

  /** @param {string} source @param {string} at @param {Skill | null} skill None for a new one. */
  constructor(source, at, skill) {
    this.source = source;
    this.at = at;
    this.base = skill && { name: skill.name, digest: skill.digest };
    this.#paths = new Set(skill ? [MANIFEST, ...skill.files.map(({ path }) => path)] : []);
    if (!skill) this.#changes.set(MANIFEST, TEMPLATE);
  }

  get paths() {
    const all = new Set([MANIFEST, ...this.#paths, ...this.#changes.keys()]);
    return [...all].filter((path) => this.#changes.get(path) !== null);
  }

  get isChanged() {
    return [...this.#changes.values()].some((text) => this.base || text !== TEMPLATE);
  }

  /** The files that still have a merge's markers in them. */
  get unresolved() {
    const marked = [...this.#marked].filter(([path, own]) => this.#count(path, MARKER) > own);
    return marked.map(([path]) => path);
  }

  /** Each file that waits for a choice, and who has removed it, if anyone. */
  get disputes() {
    /** @param {string} path */
    const remover = (path) => {
      if (this.#changes.get(path) === null) return "you";
      return this.#paths.has(path) ? "nobody" : "them";
    };
    return [...this.#disputed].map((path) => /** @type {const} */ ({ path, by: remover(path) }));
  }

  /** What the API takes. */
  get edit() {
    return { source: this.source, base: this.base, files: Object.fromEntries(this.#changes) };
  }

  /** @param {string} path */
  hasUnsavedText(path) {
    return !!this.#changes.get(path);
  }

  /** A file's text, or null if it is binary. @param {string} path */
  async read(path) {
    if (!this.#changes.has(path) && !this.#stored.has(path)) {
      this.#stored.set(path, (await readFile(this.at, path, this.base?.digest)).text);
    }
    return this.#changes.get(path) ?? this.#stored.get(path) ?? null;
  }

  /** A text box knows only `\n`, so the file's own line ends are put back.
   * @param {string} path @param {string} typed */
  write(path, typed) {
    const isCrlf = (this.#stored.get(path) ?? this.#changes.get(path))?.includes("\r\n");
    this.#set(path, isCrlf ? typed.replaceAll("\n", "\r\n") : typed);
  }

  /** Adds an empty file unless it is there, and returns its path. @param {string} typed */
  async add(typed) {
    /** @type {string} */
    const path = await post("path", { path: typed, paths: this.paths });
    if (!this.paths.includes(path)) this.write(path, "");
    return path;
  }

  /** @param {string} path */
  delete(path) {
    this.#set(path, null);
  }

  /** @param {string} path @param {"mine" | "theirs"} kept */
  settle(path, kept) {
    this.#disputed.delete(path);
    if (kept === "theirs") this.#changes.delete(path);
  }

  /** Makes the saved revision the base. What was typed meanwhile stays as a change to it. */
  async save() {
    const sent = this.edit;
    /** @type {Written & {revision: Revision, address: string}} */
    const answer = await post("skill", sent);
    const { name, digest } = answer.revision;
    for (const [path, saved] of Object.entries(sent.files)) {
      const now = (this.#changes.has(path) ? this.#changes : this.#stored).get(path) ?? null;
      if (saved === null) this.#paths.delete(path);
      else this.#paths.add(path);
      this.#stored.set(path, saved);
      this.#set(path, now);
    }
    Object.assign(this, { source: sent.source, at: answer.address, base: { name, digest } });
    return answer;
  }

  /** Moves on to the revision that someone else saved, keeping both people's changes. */
  async merge() {
    /** @type {Merged} */
    const { digest, paths, files, conflicts, disputed } = await post("merge", this.edit);
    this.base &&= { ...this.base, digest };
    this.#paths = new Set(paths);
    this.#stored.clear();
    this.#changes = new Map(Object.entries(files));
    this.#disputed = new Set(disputed);
    for (const path of conflicts) {
      this.#marked.set(path, this.#count(path, MARKER) - 3 * this.#count(path, MERGE_START));
    }
  }

  /** @param {string} path @param {string | null} text */
  #set(path, text) {
    const isSame = text === null ? !this.#paths.has(path) : text === this.#stored.get(path);
    if (isSame) this.#changes.delete(path);
    else this.#changes.set(path, text);
  }

  /** @param {string} path @param {RegExp} lines */
  #count(path, lines) {
    return this.#changes.get(path)?.match(lines)?.length ?? 0;
  }
}
