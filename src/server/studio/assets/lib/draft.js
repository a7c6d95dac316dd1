// What the editor holds: the files that were changed, over the revision that it started from.

import { get, post, readFile } from "./api.js";

export const MANIFEST = "SKILL.md";

const TEMPLATE = `---
name: my-skill
description: Say what this skill does, and when the model should use it.
---

# My skill

Write the instructions here.
`;

export class Draft {
  /** Each file that was opened, as the library has it. @type {Map<string, string | null>} */
  #stored = new Map();
  /** Each changed file's text, or null if it was deleted. @type {Map<string, string | null>} */
  #changes = new Map();
  /** @type {string[]} */
  #conflicts = [];

  /** @param {string} source @param {string} at @param {Skill | null} skill None for a new one. */
  constructor(source, at, skill) {
    this.source = source;
    this.at = at;
    this.skill = skill;
    if (!skill) this.#changes.set(MANIFEST, TEMPLATE);
  }

  get paths() {
    const stored = this.skill?.files.map(({ path }) => path) ?? [];
    const all = new Set([MANIFEST, ...stored, ...this.#changes.keys()]);
    return [...all].filter((path) => this.#changes.get(path) !== null);
  }

  get isChanged() {
    return [...this.#changes.values()].some((text) => this.skill || text !== TEMPLATE);
  }

  /** The files that still have a merge's markers in them. */
  get unresolved() {
    return this.#conflicts.filter((path) => /^(<{7}|>{7}) /m.test(this.#changes.get(path) ?? ""));
  }

  /** What the API takes. */
  get edit() {
    const base = this.skill && { name: this.skill.name, digest: this.skill.digest };
    return { source: this.source, base, files: Object.fromEntries(this.#changes) };
  }

  /** A file's text, or null if it is binary. @param {string} path */
  async read(path) {
    if (!this.#changes.has(path) && !this.#stored.has(path)) {
      this.#stored.set(path, (await readFile(this.at, path)).text);
    }
    return this.#changes.get(path) ?? this.#stored.get(path) ?? null;
  }

  /** A text box knows only `\n`, so the file's own line ends are put back.
   * @param {string} path @param {string} typed */
  write(path, typed) {
    const stored = this.#stored.get(path);
    const isCrlf = (stored ?? this.#changes.get(path))?.includes("\r\n");
    const text = isCrlf ? typed.replaceAll("\n", "\r\n") : typed;
    if (text === stored) this.#changes.delete(path);
    else this.#changes.set(path, text);
  }

  /** @param {string} path */
  delete(path) {
    if (this.skill?.files.some((file) => file.path === path)) this.#changes.set(path, null);
    else this.#changes.delete(path);
  }

  /** Moves on to the revision that someone else saved, keeping both people's changes. */
  async merge() {
    /** @type {[Merged, Skill]} */
    const [merged, skill] = await Promise.all([
      post("merge", this.edit),
      get("skill", { skill: this.at }),
    ]);
    this.skill = { ...skill, digest: merged.digest };
    this.#stored.clear();
    this.#changes = new Map(Object.entries(merged.files));
    this.#conflicts = merged.conflicts;
  }
}
