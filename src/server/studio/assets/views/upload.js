// Uploading by picker or drop. Nothing is published until the user has seen what it replaces.

import { fill, h, latest } from "../lib/dom.js";
import { dropped, sendFiles, wanted } from "../lib/picked.js";
import { go } from "../lib/route.js";
import { button, field, select, sourceOptions } from "../parts/controls.js";
import { dialog, whileWriting } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { explain, failure, hasCode, loading, notice, written } from "../parts/states.js";
import { preview, report } from "./preview.js";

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
  const problem = h("div", "stack");

  const review = latest(
    async (signal) => {
      if (!picked) return;
      fill(problem);
      fill(outcome, loading());
      const files = wanted(await picked, max_upload);
      /** @type {Review} */
      const found = await sendFiles(files, { source, signal });
      fill(
        outcome,
        preview(found, () => publish(files, found)),
      );
    },
    (error) => fill(outcome, failure(error)),
  );

  /** @param {Picked[]} files @param {Review} seen */
  const publish = async (files, seen) => {
    const bases = Object.fromEntries(seen.skills.map(({ name, base }) => [name, base]));
    try {
      const done = report(seen, source);
      written(done, await whileWriting(element, () => sendFiles(files, { source, bases })));
    } catch (error) {
      if (!hasCode(error, "conflict")) return fill(problem, failure(error));
      await review();
      const advice = ". Nothing was published. This is what publishing would do now.";
      return fill(problem, notice("warning", explain(error), advice));
    }
    if (element.open) go();
  };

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
    problem,
    outcome,
  );
  return { element, take };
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
