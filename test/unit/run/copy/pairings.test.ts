// The contract of a private tree is the tests below, which elsewhere run on the overlay. Here they run on a copy, behind
// each wall and behind none.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import path from "node:path";
import { promisify } from "node:util";
import { itAtLength } from "../../../support/at-length";
import { inContainer } from "../../../support/container";
import { needing } from "../../../support/pairings";
import { scratchFolder } from "../../../support/scratch";

const DIFFERENTIAL = "run/like-bash/sequences";
const CONTRACT = [
  ...["copy", "wrong-code"].map((name) => `run/copy/${name}`),
  ...["changes", "folders", "git", "jobs", "lasting", "output"].map((name) => `run/tree/${name}`),
  ...["kinds", "like-plain-git", "rejected"].map((name) => `run/git/${name}`),
  ...["ignored-files", "on-the-proposal", "other-half", "preview", "sandbox-in-use"].map(
    (name) => `features/shell/${name}`,
  ),
  "features/checks/verdict",
  "workspace/secrets/withheld",
  DIFFERENTIAL,
];

async function passOn(wall, names, env = {}) {
  const files = names.map((name) => path.join(__dirname, "../..", `${name}.test.ts`));
  const words = [process.execPath, require.resolve("mocha/bin/mocha.js"), ...files];
  const [program, ...args] = wall === "none" ? [...inContainer(scratchFolder()), ...words] : words;
  const options = { env: { ...process.env, REASONIX_PAIR_QUICK: "1", REASONIX_PAIR_WALL: wall, ...env } };
  const { stdout } = await promisify(execFile)(program, args, options).catch((it) =>
    assert.fail(it.stdout + it.stderr),
  );
  assert.match(stdout, /[1-9]\d* passing/);
}

needing("an overlay").describe("a copy", function () {
  this.timeout(900_000);
  it("behind plain bubblewrap does as bash does", () => passOn("bubblewrap", [DIFFERENTIAL], { SEQUENCES: "2" }));
  for (const wall of ["bubblewrap", "seatbelt", "none"])
    itAtLength(`keeps the whole contract with the wall "${wall}"`, () => passOn(wall, CONTRACT));
});
