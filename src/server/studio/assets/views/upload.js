// Uploading by picker or drop. Nothing is published until the user has seen what it replaces.

import { post, withQuery } from "../lib/api.js";
import { fill, h, latest } from "../lib/dom.js";
import { count, size } from "../lib/format.js";
import { go } from "../lib/route.js";
import { badge, button, field, select, sourceOptions } from "../parts/controls.js";
import { dialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { failure, findings, loading, notice, toast } from "../parts/states.js";

/**
 * Takes drops anywhere on the page until `signal` aborts, and returns what opens the dialog.
 * @param {Overview} overview @param {() => string} preferredSource @param {AbortSignal} signal
 */
export function uploader(overview, preferredSource, signal) {
  /** @type {ReturnType<typeof uploadDialog> | undefined} */
  let current;
  const open = () => {
    if (!current?.element.open) current = uploadDialog(overview, preferredSource());
    return current;
  };
  /** @param {DragEvent} event */
  const onDrag = (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop") open().take(dropped(event.dataTransfer));
  };
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    addEventListener(type, onDrag, { signal });
  }
  return open;
}

/** @param {Overview} overview @param {string} preferredSource */
function uploadDialog({ sources, max_upload }, preferredSource) {
  const libraries = sources.filter((source) => source.writable);
  let source = (libraries.find(({ name }) => name === preferredSource) ?? libraries[0])?.name ?? "";
  /** @type {Promise<Picked[]> | undefined} */
  let picked;
  const outcome = h("div", "stack");

  const review = latest(
    async (signal) => {
      if (!picked) return;
      fill(outcome, loading());
      const form = toForm(await picked, max_upload);
      /** @type {Review} */
      const found = await post(withQuery("upload", { source }), form, signal);
      const publish = async () => {
        const published = await post(withQuery("upload", { source, publish: true }), form).catch(
          (error) => fill(outcome, failure(error)),
        );
        if (!published) return;
        toast(`Published ${count(published.length, "skill")} to ${source}`);
        go();
      };
      fill(outcome, describe(found, publish));
    },
    (error) => fill(outcome, failure(error)),
  );

  /** @param {Promise<Picked[]>} files */
  const take = (files) => {
    picked = files;
    review();
  };
  const target = select("Library", sourceOptions(libraries), source, (chosen) => {
    source = chosen;
    review();
  });
  const zone = h(
    "div",
    "dropzone",
    icon("upload"),
    h("p", "", "Drop a SKILL.md, a folder, or a .zip or .tar.gz archive"),
    h(
      "div",
      "row",
      picker("Choose files", "multiple", take),
      picker("Choose a folder", "webkitdirectory", take),
    ),
  );
  const element = dialog(
    "Upload skills",
    zone,
    libraries.length > 1 && field("Library", target),
    outcome,
  );
  return { element, take };
}

/** @param {Review} review @param {() => unknown} publish */
function describe({ skills, findings: found }, publish) {
  const rows = skills.map(({ name, description, replaces }) => {
    const change = replaces ? badge("replaces the current one", "warning") : badge("new", "good");
    const title = h("div", "row", h("strong", "", name), change);
    return h("li", "item", h("div", "summary", title, h("p", "clamp", description)));
  });
  if (skills.length === 0)
    return [notice("error", "There is no valid skill here."), findings(found)];
  const hasErrors = found.some(({ severity }) => severity === "error");
  return [
    h("ul", { class: "card list short", tabindex: 0 }, rows),
    findings(found),
    h(
      "footer",
      "",
      hasErrors && h("span", "hint", "What has an error is left out."),
      button(`Publish ${count(skills.length, "skill")}`, publish, { kind: "primary" }),
    ),
  ];
}

/** @param {string} text @param {string} mode @param {(files: Promise<Picked[]>) => void} take */
function picker(text, mode, take) {
  const input = h("input", { type: "file", hidden: true, [mode]: true });
  input.addEventListener("change", () => {
    const files = [...(input.files ?? [])];
    take(
      Promise.resolve(files.map((file) => ({ path: file.webkitRelativePath || file.name, file }))),
    );
    // Picking the same file again, once it is mended, must count as a change.
    input.value = "";
  });
  return [input, button(text, () => input.click())];
}

/** A clone's `.git` is no part of a skill, and would use up the limits. @param {string} path */
function isWanted(path) {
  return !path.split("/").includes(".git");
}

/** @param {Picked[]} picked @param {number} limit */
function toForm(picked, limit) {
  const files = picked.filter(({ path }) => isWanted(path));
  const total = files.reduce((sum, { file }) => sum + file.size, 0);
  if (files.length === 0) throw new Error("There are no files in it.");
  if (total > limit) throw new Error(`This is ${size(total)}; the limit is ${size(limit)}.`);
  const form = new FormData();
  for (const { path, file } of files) form.append("file", file, path);
  return form;
}

/** @param {DataTransfer} transfer */
async function dropped(transfer) {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  return (await Promise.all(entries.map(walk))).flat();
}

/** @param {FileSystemEntry} entry @returns {Promise<Picked[]>} */
async function walk(entry) {
  const path = entry.fullPath.slice(1);
  if (entry.isFile) {
    const leaf = /** @type {FileSystemFileEntry} */ (entry);
    return [{ path, file: await new Promise((resolve, reject) => leaf.file(resolve, reject)) }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const files = [];
  while (isWanted(path)) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) break;
    files.push(await Promise.all(batch.map(walk)));
  }
  return files.flat(2);
}
