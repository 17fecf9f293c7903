import assert from "node:assert/strict";
import { compileMatch, matches } from "../../../../src/features/hooks/matcher";
import { parseHooks } from "../../../../src/features/hooks/settings-file";
import { startChat } from "../../../support/chat";
import { call, posixOnly, project, run, turn } from "../shell/support";

const json = JSON.stringify;
const DENY = "echo no >&2; exit 2";
const edit = call("edit_file", { path: "a.txt", search: "one", replace: "two" });
const guarded = (guard: object, files = {}) =>
  startChat({
    root: project({ "a.txt": "one\n", ...files }),
    homeFiles: { "settings.json": json({ hooks: { PreToolUse: [guard] } }) },
  });

describe("a hook written for another agent", () => {
  before(function () {
    posixOnly(this);
  });

  it("matches our tools by their names there, in any case and with blanks", () => {
    const tools = ["run_command", "run_background", "read_file", "edit_file", "write_file", "my_db_query"];
    const expected = {
      bash: ["run_command", "run_background"],
      "run_*": ["run_command", "run_background"],
      "Edit|Write": ["edit_file", "write_file"],
      "edit_file | write_file": ["edit_file", "write_file"],
      "Edit, Write": ["edit_file", "write_file"],
      "mcp__my_db__.*": ["my_db_query"],
      "(?!read_file).*": tools.filter((name) => name !== "read_file"),
    };
    for (const [match, names] of Object.entries(expected)) {
      const fits = (name) => matches(compileMatch(match), { name, external: name === "my_db_query" });
      assert.deepEqual(tools.filter(fits), names, match);
    }
  });

  it("guards only what its matcher names, as a group too", async () => {
    for (const guard of [
      { matcher: "Bash", command: DENY },
      { matcher: "Bash", hooks: [{ type: "command", command: DENY }] },
    ]) {
      const h = await guarded(guard);
      assert.deepEqual(
        [await run(h, "echo hi"), await turn(h, edit), h.notices()],
        ["Blocked by a hook: no", "Proposed.", []],
      );
    }
  });

  it("counts a group's timeout in seconds, and warns of one that is too short in milliseconds", () => {
    const Stop = [{ hooks: [{ type: "command", command: "a", timeout: 10 }] }, { command: "b", timeout: "10" }];
    const { hooks, problems } = parseHooks(json({ hooks: { stop: Stop } }), "file");
    assert.deepEqual(
      hooks.map(({ timeoutMs }) => timeoutMs),
      [10_000, 10],
    );
    assert.match(problems.join(), /^file, line 1 \(hooks.stop.1.timeout\): This is 10 milliseconds/);
  });

  it("obeys its off switches", () => {
    const Stop = [{ command: "a", disabled: "yes" }, { command: "b", enabled: false }, "c"];
    assert.deepEqual(
      parseHooks(json({ hooks: { Stop } }), "file").hooks.map(({ command }) => command),
      ["c"],
    );
    assert.deepEqual(parseHooks(json({ hooks: { Stop }, disableAllHooks: true }), "file").hooks, []);
  });

  it("blocks when it says no in JSON, from a script that it finds by that agent's variable", async () => {
    const answer = { hookSpecificOutput: { permissionDecision: "deny", permissionDecisionReason: "Frozen" } };
    const h = await guarded(
      { command: '"$CLAUDE_PROJECT_DIR"/guard.sh' },
      { "guard.sh": `#!/bin/sh\necho '${json(answer)}'` },
    );
    assert.equal(await turn(h, edit), "Blocked by a hook: Frozen");
  });

  it("is named once where it could never block", async () => {
    const h = await guarded(
      { match: "run_comand|Edit", command: "./guard.sh" },
      { "guard.sh": "#!/bin/sh\n# .tool_input.command\n" },
    );
    await h.send("One");
    await h.send("Two");
    assert.equal(h.notices().length, 2, h.noticesOf());
    assert.match(h.noticeAt(0, "file-problem"), /run_comand .* run_command/);
    assert.match(h.noticeAt(1, "file-problem"), /tool_input.* toolArgs/);
  });

  it("is named where it is a deny rule, or stands in a file that is not read", async () => {
    const files = {
      ".claude/settings.json": json({ permissions: { deny: ["Bash(curl:*)"] } }),
      ".reasonix/settings.local.json": json({ hooks: { PreToolUse: [DENY] } }),
    };
    const h = await startChat({ files });
    await h.send("Hello");
    assert.match(h.noticesOf("file-problem"), /deny rules in .*\.claude.settings.json.*\n.*local\.json is not read/);
  });

  it("is named, and not run, while it stands in that agent's own file", async () => {
    const h = await startChat({ files: { ".claude/settings.json": json({ hooks: { PreToolUse: [DENY] } }) } });
    assert.equal(await run(h, "echo hi"), "hi\n[exit 0]");
    assert.match(h.noticesOf("file-problem"), /guards in .*\.claude.settings.json do not run here/);
    h.write(".reasonix/settings.json", json({ hooks: {} }));
    await h.reopen({ name: undefined });
    await h.send("Again");
    assert.deepEqual(h.notices(), []);
  });
});
