// Files from a picker or a drop, and sending them.

import { post, withQuery } from "./api.js";
import { size } from "./format.js";

/**
 * Sends the files for a preview or, with the revisions that the preview showed, to be published.
 * @param {Picked[]} files
 * @param {{source: string, bases?: Record<string, string | null>, signal?: AbortSignal}} options
 */
export async function sendFiles(files, { source, bases, signal }) {
  const form = new FormData();
  if (bases) form.append("bases", JSON.stringify(bases));
  for (const { path, file } of files) form.append("file", file, encodeURIComponent(path));
  try {
    return await post(withQuery("upload", { source, publish: !!bases }), form, signal);
  } catch (error) {
    // A browser refuses to send a file that has changed, and reports that as a network failure.
    for (const { path, file } of signal?.aborted ? [] : files) {
      await file.arrayBuffer().catch(() => {
        throw new Error(`\`${path}\` has changed since you chose it. Choose the files again.`);
      });
    }
    throw error;
  }
}

/** @param {Picked[]} picked @param {number} limit */
export function wanted(picked, limit) {
  const files = picked.filter(({ path }) => isWanted(path));
  const total = files.reduce((sum, { file }) => sum + file.size, 0);
  if (files.length === 0) throw new Error("There are no files in it.");
  if (total > limit) throw new Error(`This is ${size(total)}; the limit is ${size(limit)}.`);
  return files;
}

/** A clone's `.git` is no part of a skill, and would use up the limits. @param {string} path */
function isWanted(path) {
  return !path.split("/").includes(".git");
}

/** @param {DataTransfer} transfer */
export async function dropped(transfer) {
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
