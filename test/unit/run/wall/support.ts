import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { textOf } from "../../../../src/run/files";
import { findProgram } from "../../../../src/workspace/processes/shells";
import { afterTest, writeFiles } from "../../../support/scratch";
import { gated } from "../gate/support";

/** A wall around a copy of a project, with a gate. It is opened by the first command. */
export function walled(maker, files = {}, homeFiles = {}, env = {}) {
  const p = gated(files, homeFiles, env);
  const top = path.join(p.options.stateFolder, "tree");
  const site = {
    ...{ top, files: `${top}/files`, own: `${top}/own`, copied: [p.root] },
    ...{ git: { around: [], borrowed: [] }, originals: () => [], discard() {} },
    newFolder: () => fs.mkdtempSync(`${top}/run-`),
  };
  const copy = site.files + p.root;
  for (const folder of [copy, site.own]) fs.mkdirSync(folder, { recursive: true });
  writeFiles(copy, files);
  let opening;
  let running = 0;
  const wall = () => (opening ??= maker.open(p.options, site));
  const stop = new AbortController();
  const calls: Promise<unknown>[] = [];
  afterTest(async () => {
    stop.abort();
    await Promise.allSettled(calls);
    await (await opening)?.close();
  });

  function start(script, allowance = {}) {
    let output = "";
    let heard = () => {};
    const onData = (bytes) => ((output += bytes), heard());
    const program = { file: "/bin/sh", args: ["-c", script], cwd: maker.atRealPath ? p.root : copy, env: p.env };
    const done = wall().then(async (it) => {
      await it.prepare(script, running++ > 0);
      const outcome = await it.run({ ...program, onData, signal: stop.signal }, allowance).finally(() => running--);
      return { ...outcome, output, code: outcome.ending.code };
    });
    calls.push(done);
    const prints = (text) =>
      new Promise((resolve, reject) => {
        heard = () => void (output.includes(text) && resolve(output));
        done.then(() => reject(new Error(`It ended without printing ${text}: ${output}`)), reject);
      });
    return { done, prints };
  }
  const run = (script, allowance = {}) => start(script, allowance).done;
  const says = async (script, allowance = {}) => {
    const { code, output } = await run(script, allowance);
    assert.equal(code, 0, output);
    return output.trim();
  };
  const { base, home, root, options, user, real } = p;
  return { base, home, root, options, user, real, env: p.env, copy, wall, start, run, says };
}

/** Puts scripts first on PATH. `$real` is the program that each stands in for. */
export function standIn({ base, env }, scripts) {
  for (const [name, script] of Object.entries(scripts)) {
    writeFiles(base, { [`bin/${name}`]: `#!/bin/sh\nreal='${findProgram(name, env)}'\n${script}` });
    fs.chmodSync(`${base}/bin/${name}`, 0o755);
  }
  env.PATH = `${base}/bin:${env.PATH}`;
}

/** A child of bubblewrap is known by a mark, which some containers set for all. */
const REFUSE_CHILD = /NoNewPrivs:\s1/.test(textOf("/proc/self/status"))
  ? ""
  : "grep -q 'NoNewPrivs:.1' /proc/self/status && exit 1";

/** As Ubuntu's profile has it: only bubblewrap makes namespaces, and its children have no capabilities. */
export const LIKE_UBUNTU = { unshare: "exit 1", bwrap: `${REFUSE_CHILD}\nexec "$real" --cap-drop ALL "$@"` };
