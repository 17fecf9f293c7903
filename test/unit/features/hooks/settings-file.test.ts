import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { Validator } from "@cfworker/json-schema";
import fc from "fast-check";
import { HOOK_EVENTS } from "../../../../src/features/hooks/hook";
import { matches } from "../../../../src/features/hooks/matcher";
import { parseHooks, readHooks } from "../../../../src/features/hooks/settings-file";
import { scratchFolder } from "../../../support/scratch";

const read = (content: string | Buffer) =>
  readHooks(path.join(scratchFolder({ "settings.json": content }), "settings.json"));
const parse = (hooks: unknown) => parseHooks(JSON.stringify({ hooks }), "settings.json");

describe("the hooks file", () => {
  it("is read with a BOM, CRLF, UTF-16, comments and trailing commas", () => {
    const text = '\uFEFF{\r\n// mine\r\n"hooks": { "Stop": [{ "command": "echo 好", },], },\r\n}';
    for (const bytes of [Buffer.from(text), Buffer.from(text, "utf16le")]) {
      const { hooks, problems } = read(bytes);
      assert.deepEqual([hooks.map(({ command }) => command), problems], [["echo 好"], []]);
    }
  });

  it("names each broken entry with its line, and keeps the rest", () => {
    const { hooks, problems } = read(`{ "hooks": {
      "PreToolUse": [
        { "command": "a", "match": "a)|(b" },
        { "command": "kept" },
        { "match": "x" },
        { "command": "a", "timeout": -1 }],
      "PreToolUes": [{ "command": "b" }] } }`);
    assert.deepEqual(
      hooks.map(({ command }) => command),
      ["kept", "a"],
    );
    assert.deepEqual(
      problems.map((problem) => /json, (line \d+ \S+):/.exec(problem)?.[1]),
      [
        "line 3 (hooks.PreToolUse.0.match)",
        "line 5 (hooks.PreToolUse.2)",
        "line 6 (hooks.PreToolUse.3.timeout)",
        "line 7 (hooks.PreToolUes)",
      ],
    );
    assert.match(read('{\n"hooks": {\n"Stop" []}}').problems[0]!, /line 3/);
  });

  it("anchors match, takes * or none for all, and has a timeout for each event", () => {
    const { hooks } = parse({
      PreToolUse: ["read_f|edit_file", "*", undefined].map((match) => ({ command: "x", match })),
    });
    const matched = hooks.map(
      (hook) => ["read_file", "edit_file", "my_edit_file"].filter((name) => matches(hook.matcher, { name })).length,
    );
    assert.deepEqual(matched, [1, 3, 3]);
    const all = parse(Object.fromEntries(HOOK_EVENTS.map((event) => [event, [{ command: "x" }]])));
    assert.deepEqual(
      all.hooks.map(({ timeoutMs }) => timeoutMs),
      [5000, 30_000, 5000, 30_000, 30_000],
    );
  });

  it("refuses what is past its limits", () => {
    assert.match(read(" ".repeat(300_000)).problems[0]!, /at most 256 KB/);
    assert.equal(read("[".repeat(100_000)).problems.length, 1);
    const { hooks, problems } = parse({ Stop: Array(101).fill({ command: "x" }) });
    assert.deepEqual([hooks.length, problems.length], [100, 1]);
  });

  it("gives only sound hooks for any JSON", () => {
    const entry = fc.dictionary(fc.constantFrom("command", "match", "timeout", "cwd"), fc.jsonValue({ maxDepth: 1 }));
    const events = fc.dictionary(
      fc.constantFrom(...HOOK_EVENTS, "__proto__"),
      fc.oneof(fc.array(entry), fc.jsonValue()),
    );
    fc.assert(
      fc.property(fc.oneof(events, fc.jsonValue()), (hooks) =>
        parse(hooks).hooks.every((hook) => hook.command.trim() !== "" && hook.timeoutMs > 0),
      ),
      { seed: 7, numRuns: 300 },
    );
  });

  it("has a JSON schema with the same events", () => {
    const schema = JSON.parse(fs.readFileSync("media/schemas/settings.schema.json", "utf8"));
    assert.deepEqual(Object.keys(schema.properties.hooks.properties), HOOK_EVENTS);
    const isValid = (hooks: object) => new Validator(schema, "7").validate({ hooks }).valid;
    assert.ok(isValid({ PreToolUse: [{ command: "x", match: "*", timeout: 1, cwd: ".", description: "d" }] }));
    assert.ok(!isValid({ PreToolUse: [{ match: "*" }] }) && !isValid({ Start: [] }));
  });
});
