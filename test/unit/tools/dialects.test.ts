import assert from "node:assert/strict";
import os from "node:os";
import path from "node:path";
import { resolveCall } from "../../../src/loop/resolve-call";
import { startChat } from "../../support/chat";
import { numbered, startReview } from "../proposal/support";
import { call } from "./support";

const editor = (command, more) => call("str_replace_editor", { command, path: "a.ts", ...more });

/** A chat's tools, and what a call in any words becomes. */
async function resolver() {
  const h = await startChat();
  await h.send("hi");
  return (name, args) => resolveCall({ name, arguments: JSON.stringify(args) }, h.services.tools);
}

describe("other agents' tools", () => {
  it("reads, searches, writes and edits in the words of DeepSeek's own agent", async () => {
    const h = await startReview({ files: { "a.ts": numbered(6000), "b.md": "x x\n" } });
    const results = await h.call(
      call("read", { file_path: "a.ts", offset: 5500, limit: 2 }),
      call("glob", { pattern: "*.md" }),
      call("grep", { pattern: "x", include: "*.md" }),
      call("edit", { file_path: "b.md", old_string: "x", new_string: "y", replace_all: true }),
      call("write", { file_path: "c.md", content: "c\n" }),
    );
    assert.deepEqual(results, [
      "[lines 5500-5501 of 6000]\n5500: line 5500\n5501: line 5501",
      "b.md",
      "b.md\n1: x x",
      "Proposed. Replaced 2 matches.",
      "Proposed.",
    ]);
    assert.deepEqual(
      h.items("tool").map((row) => row.name),
      ["read_file", "search_files", "search_content", "edit_file", "write_file"],
    );
  });

  it("takes each command of str_replace_editor", async () => {
    const h = await startReview();
    const results = await h.call(
      editor("create", { file_text: "one\ntwo\nthree\n" }),
      editor("str_replace", { old_str: "two\n" }),
      editor("insert", { insert_line: 0, new_str: "zero" }),
      editor("insert", { insert_line: 3, new_str: "zero\n" }),
      editor("view", { view_range: [2, -1] }),
      editor("undo_edit", {}),
    );
    assert.equal(results[4], "[lines 2-4 of 4]\n2: one\n3: three\n4: zero");
    assert.match(results[5], /must be view, create, str_replace or insert/);
  });

  it("takes str_replace_editor's new text in any spelling, and an empty view_range", async () => {
    const h = await startReview({ files: { a: "one\n" } });
    const results = await h.call(
      call("str_replace_editor", { command: "str_replace", path: "a", old_text: "one", new_text: "two" }),
      call("str_replace_editor", { command: "view", path: "a", view_range: [] }),
    );
    assert.deepEqual(results, ["Proposed.", "1: two"]);
  });

  it("turns each spelling of a command into ours", async () => {
    const resolve = await resolver();
    const ls = { command: "ls" };
    const cases = [
      ["bash", { ...ls, description: "List", timeoutMs: 5000 }, "run_command", { ...ls, timeoutSec: 5 }],
      ["Bash", { ...ls, timeout: 120_000, run_in_background: false }, "run_command", { ...ls, timeoutSec: 120 }],
      ["pwsh", { ...ls, run_in_background: true }, "run_background", ls],
      [
        "bash",
        { ...ls, sandbox_permissions: "danger-full-access", justification: "Why" },
        "run_command",
        { ...ls, needs: "direct", reason: "Why" },
      ],
      ["bash", { ...ls, sandbox_permissions: "workspace-write", justification: "Why" }, "run_command", ls],
      ["shell", { command: ["bash", "-lc", "ls"] }, "run_command", ls],
      ["use_tool", { name: "bash", args: { cmd: "ls" } }, "run_command", ls],
      ["BashOutput", { bash_id: "1" }, "job_output", { jobId: 1 }],
      ["job_kill", { job_id: 1 }, "stop_job", { jobId: 1 }],
    ];
    for (const [given, args, name, expected] of cases) {
      const resolved = resolve(given, args);
      assert.deepEqual([resolved.name, resolved.args, resolved.output], [name, expected, undefined]);
    }
  });

  it("runs a command in the folder that it names, and nowhere else", async () => {
    const h = await startReview({ files: { "build/a": "", "web/build/a": "" }, answer: "yes" });
    await h.call(call("bash", { command: "rm -r build", workdir: "web" }));
    await h.send("/apply");
    assert.deepEqual([h.exists("build/a"), h.exists("web/build/a")], [true, false]);
  });

  it("is held back by plan mode under any name", async () => {
    const h = await startReview({ files: { a: "one\n" }, answer: "yes", settings: { sandbox: false } });
    await h.send("/plan");
    const results = await h.call(call("bash", { command: "touch x" }), call("Write", { file_path: "b", content: "" }));
    for (const result of results) assert.match(result, /plan mode is on/);
  });

  it("takes a plan's steps and a question's options as strings", async () => {
    const resolve = await resolver();
    assert.deepEqual(resolve("submit_plan", { plan: "p", steps: ["Read", "Mend"] }).args.steps, [
      { id: "1", title: "Read" },
      { id: "2", title: "Mend" },
    ]);
    assert.deepEqual(
      resolve("ask_choice", { question: "?", options: ["a", { label: "b", description: "c" }] }).args.options,
      [
        { id: "1", title: "a" },
        { id: "2", title: "b", summary: "c" },
      ],
    );
  });
});

describe("a call that cannot be honoured", () => {
  it("is refused by the name of its argument, by every built-in tool", async () => {
    const h = await startChat();
    await h.send("hi");
    for (const { name } of h.services.tools.all()) {
      const { output } = resolveCall({ name, arguments: '{"dry_run":true}' }, h.services.tools);
      assert.match(output.text, new RegExp(`^Not run: ${name} has no argument dry_run`));
    }
  });

  it("names a background job's time limit as the model spelled it", async () => {
    const h = await startReview();
    const [result] = await h.call(call("bash", { command: "ls", run_in_background: true, timeoutMs: 5000 }));
    assert.match(result, /^Not run: a background job has no time limit. Leave out timeoutMs/);
  });

  it("names the nearest argument, and the expected ones", async () => {
    const resolve = await resolver();
    assert.equal(
      resolve("read_file", { path: "a", ofset: 3 }).output.text,
      "Not run: read_file has no argument ofset (did you mean offset?). Expected: read_file(path, offset?, limit?)",
    );
    assert.match(resolve("read", { path: "a", file_path: "b" }).output.text, /no argument file_path/);
    assert.match(resolve("use_tool", { name: "delete_file", args: { path: "a" }, force: true }).output.text, /force/);
    assert.match(resolve("MultiEdit", { file_path: "a", edits: [{}, {}] }).output.text, /no argument edits. Send/);
  });

  it("says what to do in place of a tool that we lack, or of a write to the temp folder", async () => {
    const h = await startReview();
    const scratch = call("write", { file_path: path.join(os.tmpdir(), "try.js"), content: "" });
    const results = await h.call(call("TodoWrite"), call("apply_patch"), scratch);
    assert.match(results.join("\n"), /go on with the work.\n.*edit_file.*\n.*outside the workspace.*with run_command/);
  });

  it("names the nearest tool, or all of them", async () => {
    const resolve = await resolver();
    assert.match(resolve("raed_file", {}).output.text, /Similar: read_file\(path, offset\?, limit\?\)/);
    assert.match(resolve("TodoZzz", {}).output.text, /The tools: .*edit_file/);
  });
});
