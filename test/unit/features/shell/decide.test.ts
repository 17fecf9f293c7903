import assert from "node:assert/strict";
import { decide, decideCheck } from "../../../../src/features/shell/decide";
import { judge } from "../../../../src/features/shell/policy/judge";
import { project } from "./support";

const SANDBOX = { confined: true, privateTree: true };
const COPY = { confined: false, privateTree: true };
const REAL = { confined: false, privateTree: false };
const EDIT = [{ path: "a.txt" }];
const FLAGGED = [{ path: "AGENTS.md", warning: "It steers the agent." }];

const stored = (allows, words = "npm test") => ({ source: "stored", allows, words: words.split(" ") });
const flag = { ...stored("run"), source: "flag" };
const inherited = { ...stored("run"), source: "inherited" };
const task = { source: "task" };

/** `apply, direct` applies first, and `+` marks an answer that adds a rule. */
function show(decision) {
  if (decision.confirmInherited) return "confirm";
  if (decision.ask) return `${decision.about}? ${decision.ask.map((each) => `${each.id}: ${show(each)}`).join(" | ")}`;
  return `${decision.applyFirst ? "apply, " : ""}${decision.run}${decision.adds ? "+" : ""}`;
}

const RUN = "run? run: direct | always: direct+ | task: direct+";
const NETWORK = "network? network: network | always-network: network+";
const LEAVE = "direct? direct: direct | always-direct: direct+ | network: network";
const APPLY_AND_LEAVE = "direct? direct: apply, direct | always-direct: apply, direct+ | network: network";

// prettier-ignore
const TABLE = [
  [COPY, "rm -rf src /tmp/x; git reset --hard; ls /usr", { pending: EDIT, needs: "network" }, "sandbox"],
  [COPY, "cat .env", { rules: [task] }, "unconfined? run: sandbox"],
  [COPY, "echo > ~/not-there-yet", {}, "unconfined? run: sandbox"],
  [COPY, "git add -A && env git -C . push -q", {}, "unconfined? run: network"],
  [COPY, "git submodule update --init", {}, "unconfined? run: network"],
  [COPY, "git fetch", { rules: [{ ...stored("run", "git fetch"), source: "flag" }] }, "network"],
  [COPY, "git remote -v; git commit -m push", {}, "sandbox"],
  [COPY, "npm test", { needs: "direct" }, "direct? direct: direct | always-direct: direct+"],
  [SANDBOX, "npm test", {}, "sandbox"],
  [SANDBOX, "rm -rf src; git reset --hard", { pending: EDIT }, "sandbox"],
  [SANDBOX, "cat .env", {}, "read? sandbox: sandbox"],
  [SANDBOX, "cat .env", { rules: [task, stored("network", "cat")] }, "read? sandbox: sandbox"],
  [SANDBOX, "npm test", { needs: "network" }, `${NETWORK} | direct: direct | always-direct: direct+`],
  [SANDBOX, "npm test", { needs: "network", planMode: true, pending: EDIT }, NETWORK],
  [SANDBOX, "npm test", { rules: [stored("network")] }, "network"],
  [SANDBOX, "npm test; make", { rules: [stored("network")] }, "sandbox"],
  [SANDBOX, "make > log", { rules: [{ source: "stored", allows: "network", line: "make > log" }] }, "network"],
  [SANDBOX, "npm test", { rules: [flag, task] }, "sandbox"],
  [SANDBOX, "npm test", { needs: "network", rules: [flag] }, "network"],
  [SANDBOX, "npm test", { needs: "network", rules: [task] }, "network"],
  [SANDBOX, "npm test", { needs: "network", rules: [stored("run")], planMode: true }, NETWORK],
  [SANDBOX, "npm test", { needs: "direct" }, LEAVE],
  [SANDBOX, "npm test", { needs: "direct", rules: [inherited] }, LEAVE],
  [SANDBOX, "npm test", { needs: "direct", rules: [stored("run")] }, "direct"],
  [SANDBOX, "npm test", { needs: "direct", rules: [stored("run")], pending: EDIT }, APPLY_AND_LEAVE],
  [SANDBOX, "npm test", { needs: "direct", rules: [flag], sandboxDemanded: true }, LEAVE],
  [SANDBOX, "npm test", { needs: "direct", rules: [task], pending: EDIT }, "apply, direct"],
  [SANDBOX, "npm test", { rules: [stored("direct")], pending: EDIT }, "apply, direct"],
  [SANDBOX, "npm test", { rules: [stored("direct")], pending: FLAGGED }, APPLY_AND_LEAVE],
  [SANDBOX, "npm test", { rules: [stored("direct")], planMode: true }, "sandbox"],
  [SANDBOX, "npm test", { rules: [stored("direct")], sandboxDemanded: true }, "sandbox"],
  [SANDBOX, "git reset --hard", { needs: "direct", rules: [task] }, "direct? direct: direct | network: network"],
  [REAL, "ls", { pending: EDIT }, "direct"],
  [REAL, "npm test", {}, RUN],
  [REAL, "npm test", { rules: [stored("direct"), stored("network")] }, RUN],
  [REAL, "npm test", { rules: [stored("run")] }, "direct"],
  [REAL, "npm test && make", { rules: [flag, stored("run", "make")] }, "direct"],
  [REAL, "npm test", { pending: EDIT }, "run? apply: apply, direct | task: apply, direct+ | apply-always: apply, direct+ | run: direct"],
  [REAL, "npm test", { rules: [flag], pending: EDIT }, "run? apply: apply, direct | task: apply, direct+ | run: direct"],
  [REAL, "npm test", { rules: [inherited] }, "confirm"],
  [REAL, "npm test", { rules: [inherited, task], pending: EDIT }, "apply, direct"],
  [REAL, "touch $(x)", { rules: [task], pending: FLAGGED }, "run? apply: apply, direct | task: apply, direct+ | run: direct"],
  [REAL, "cat .env", { rules: [task, stored("run", "cat")], pending: EDIT }, "run? run: direct | task: direct+"],
  [REAL, "git reset --hard", { rules: [task, stored("run", "git")] }, "run? run: direct"],
  [REAL, "npm test", { check: true }, "run? run: direct | always: direct+"],
  [REAL, "npm test", { check: true, rules: [stored("run")] }, "direct"],
  [REAL, "npm test", { check: true, rules: [stored("run")], pending: EDIT }, "run? apply: apply, direct"],
  [REAL, "cat a", { check: true, pending: EDIT }, "run? apply: apply, direct"],
];

describe("a command's route", () => {
  it("follows from the command, the rules, the runner, what is pending and what is permitted", async () => {
    const root = project({ ".env": "A=1\n" });
    for (const [runner, line, { needs, planMode = false, check, ...given }, expected] of TABLE) {
      const command = { line, needs, assessment: await judge(line, "bash", [root]) };
      const situation = { command, runner, rules: [], pending: [], permitted: { planMode }, ...given };
      const decision = check ? decideCheck(situation) : decide(situation);
      assert.equal(show(decision), expected, JSON.stringify([runner, line, needs, planMode, check, given]));
    }
  });
});
