import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { projectHash } from "../../../src/support/home";

export const SAMPLES = "test/fixtures/stored";
export const REVIEW_SAMPLES = "test/fixtures/reviews";

const filesIn = (folder) =>
  fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => path.relative(folder, path.join(entry.parentPath, entry.name)).replaceAll(path.sep, "/"))
    .sort();

/** Copies a folder, replacing each key of `names` in its paths and its text. A blob is named for its bytes. */
function copyReplacing(from, to, names) {
  const replaced = (text) =>
    Object.entries<string>(names).reduce((result, [old, now]) => result.replaceAll(old, now), text);
  for (const name of filesIn(from)) {
    const [bytes, target] = [fs.readFileSync(path.join(from, name)), path.join(to, replaced(name))];
    fs.mkdirSync(path.dirname(target), { recursive: true });
    fs.writeFileSync(target, name.includes(".blobs/") ? bytes : replaced(bytes.toString()), { flag: "wx" });
  }
}

/** A sample holds ROOT_PATH and ROOT_HASH where its folder stood, except in what the model was sent, which is hashed. */
export function saveSample(folder, sample) {
  const root = path.join(folder, "project");
  const inJson = JSON.stringify(root).slice(1, -1);
  if (fs.existsSync(sample)) throw new Error(`${sample} exists. A release's sample never changes.`);
  copyReplacing(folder, sample, {
    [JSON.stringify(root + path.sep).slice(1, -1)]: "ROOT_PATH/",
    [inJson]: "ROOT_PATH",
    [projectHash(root)]: "ROOT_HASH",
    "Path: ROOT_PATH": `Path: ${inJson}`,
  });
}

export function restoreSample(sample, folder) {
  const root = path.join(folder, "project");
  const inJson = (text) => JSON.stringify(text).slice(1, -1);
  copyReplacing(sample, folder, {
    "ROOT_PATH/": inJson(root + path.sep),
    ROOT_PATH: inJson(root),
    ROOT_HASH: projectHash(root),
  });
  return { root, home: path.join(folder, "home") };
}

export function digestOf(sample) {
  const hash = createHash("sha256");
  for (const name of filesIn(sample)) hash.update(`${name}\0`).update(fs.readFileSync(path.join(sample, name)));
  return hash.digest("hex").slice(0, 16);
}

/** Sends a message, and checks that its request extends the last that the sample's release sent. */
export async function assertResumes(h, folder) {
  const lastRequest = fs.readFileSync(path.join(folder, "last-request.json"), "utf8");
  const headers = { authorization: `Bearer ${h.sim.apiKey}` };
  h.sim.reply(h.log.last("assistant").message.content);
  await (await fetch(`${h.sim.url}/chat/completions`, { method: "POST", headers, body: lastRequest })).text();
  await h.send("go on");
  // How the reply is streamed is no part of what DeepSeek caches.
  const cached = (raw) => raw.replace(/"stream_options":\{.*?\},/, "");
  assert.ok(cached(h.sim.requests[1].raw).startsWith(cached(lastRequest).slice(0, -"]}".length)));
  assert.ok(h.sim.requests[1].usage.prompt_cache_hit_tokens > h.sim.requests[0].usage.prompt_tokens - 128);
  assert.equal(h.log.last("call").lineage.kind, "extends");
}
