// A skill's files. Text is shown as text, SVG and HTML included, and only bitmaps as pictures.

import { readFile } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number, size } from "../lib/format.js";
import { link } from "../lib/route.js";
import { button, card, menu, verbatim, withMenu } from "../parts/controls.js";
import { later } from "../parts/states.js";

const MAX_CHARACTERS = 200_000;

/** @param {string} at @param {Skill} skill @param {string | null} wanted */
export function filesTab(at, skill, wanted) {
  const paths = ["SKILL.md", ...skill.files.map(({ path }) => path)];
  const list = menu(
    "menu mono",
    "Files",
    paths.map((path) => [path, link("skill", { at, tab: "files", path }), false]),
  );
  /** @param {number} index */
  const show = (index) => later(() => viewer(at, skill, paths[index] ?? wanted ?? ""));
  return withMenu(list, show, paths.indexOf(wanted ?? "SKILL.md"));
}

/** @param {string} at @param {Skill} skill @param {string} path */
async function viewer(at, { files, writable, digest }, path) {
  const type = files.find((file) => file.path === path)?.media_type ?? "";
  const { bytes, text } = await readFile(at, path, writable ? digest : undefined);
  const download = () => {
    const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    h("a", { href, download: path.split("/").at(-1) }).click();
    URL.revokeObjectURL(href);
  };
  const actions = [
    h("span", "hint", size(bytes.byteLength)),
    button("Download", download, { kind: "small", icon: "download" }),
  ];
  const isBitmap = /^image\/(png|jpeg|gif|webp)$/.test(type);
  const content = isBitmap ? picture(new Blob([bytes], { type }), path) : excerpt(text);
  return card(h("span", "mono", path), actions, content);
}

/** @param {Blob} blob @param {string} alt */
function picture(blob, alt) {
  const src = URL.createObjectURL(blob);
  return h("div", "body", h("img", { src, alt, onload: () => URL.revokeObjectURL(src) }));
}

/** @param {string | null} text */
function excerpt(text) {
  if (text === null) return h("p", "body hint", "This isn’t UTF-8 text. Download it to open it.");
  const rest = `These are the first ${number(MAX_CHARACTERS)} characters. Download it for the rest.`;
  return [
    verbatim(text.slice(0, MAX_CHARACTERS)),
    text.length > MAX_CHARACTERS && h("p", "body hint", rest),
  ];
}
