import assert from "node:assert/strict";
import fs from "node:fs";
import timers from "node:timers/promises";
import * as vscode from "vscode";
import { MAX_CHECK_WAIT_MS } from "../../src/editor/language/new-errors";
import type { NoticeItem } from "../../src/protocol/items";
import { itAtLength } from "../support/at-length";
import { Host, run, tabLabels, type, until } from "./support";

const PROJECT = {
  "tsconfig.json": '{ "compilerOptions": { "strict": true, "types": [], "lib": ["es5"] } }',
  "shapes.ts": [
    "/** The area of a square. */",
    "export function area(side: number): number {",
    "  const result = side * side;",
    "  return result;",
    "}",
    "",
    "export class Box {",
    "  size(): number {",
    "    return area(2);",
    "  }",
    "}",
    "",
    'export const old: number = "wrong already";',
    "",
  ].join("\n"),
  "main.ts": '// The area comes from shapes.\nimport { area } from "./shapes";\n\nexport const total = area(3);\n',
  "other.ts": 'import { area } from "./shapes";\r\nexport const more = area(4);\r\n',
};

describe("the editor's knowledge", () => {
  const host = new Host("language");
  beforeEach(() => host.write(PROJECT));
  const tool = async (name: string, { path, ...args }: Record<string, unknown> = {}) => {
    const [result] = await host.call([{ name, args: { ...args, ...(path ? { path: host.path(`${path}`) } : {}) } }]);
    return result.replaceAll(`${host.folder}/`, "");
  };

  describe("as tools", () => {
    it("finds references in files that were never opened, on the first call", async () => {
      const found = await tool("references", { path: "shapes.ts", symbol: "area" });
      assert.match(found, /^main\.ts:4 export const total = area\(3\);$/m);
      assert.match(found, /^other\.ts:2 /m);
      assert.deepEqual(tabLabels(), []);
    });

    it("is announced in one note, and is no part of the prefix", async () => {
      await host.nextRequest();
      const { messages, tools } = host.sim.requests.at(-1)!.body;
      assert.doesNotMatch(JSON.stringify([messages[0], tools]), /outline|rename_symbol/);
      assert.match(
        JSON.stringify(messages.slice(1)),
        /outline\(path\).*rename_symbol\(path, symbol, new_name, line\?\)/,
      );
      assert.doesNotMatch(await host.nextRequest(), /outline/);
    });

    it("outlines a file without its local variables, through use_tool too", async () => {
      const expected = "2-5 function area\n7-11 class Box\n 8-10 method size\n13 variable old";
      assert.equal(await tool("outline", { path: "shapes.ts" }), expected);
      const args = { name: "outline", args: { path: host.path("shapes.ts") } };
      assert.deepEqual(await host.call([{ name: "use_tool", args }]), [expected]);
    });

    it("gives one function's source, past a mention in a comment", async () => {
      const source = PROJECT["shapes.ts"].split("\n").slice(1, 5).join("\n");
      assert.equal(await tool("definition", { path: "main.ts", symbol: "area" }), `shapes.ts:2-5\n${source}`);
      assert.match(await tool("definition", { path: "shapes.ts", symbol: "Box.size" }), /^shapes\.ts:8-10\n/);
    });

    it("gives a symbol's type, and finds symbols by name", async () => {
      const hover = await tool("hover", { path: "main.ts", symbol: "area", line: 4 });
      assert.match(hover, /area\(side: number\): number[^]*The area of a square/);
      assert.match(await tool("find_symbol", { query: "Box" }), /^shapes\.ts:7-11 class Box$/m);
    });

    it("checks a file that no tab shows, and sees unsaved typing", async () => {
      assert.match(await tool("diagnostics", { path: "shapes.ts" }), /^shapes\.ts:13 error ts2322: Type 'string'/);
      assert.match(await tool("diagnostics", { path: "main.ts" }), /^No problems/);
      const { document } = await host.show("main.ts");
      await type(document, 2, "missing();");
      assert.match(await tool("diagnostics", { path: "main.ts" }), /^main\.ts:3 error ts2304/);
      await until("the Problems view", () => vscode.languages.getDiagnostics(document.uri).length > 0);
      assert.match(await tool("diagnostics"), /^main\.ts:3 error ts2304/m);
    });

    it("says that it does not see the proposal, where that matters", async () => {
      await host.call([host.edit("shapes.ts", "class Box", "class Crate")]);
      assert.match(
        await tool("outline", { path: "shapes.ts" }),
        /class Box[^]*without your pending edits to shapes\.ts/,
      );
      assert.doesNotMatch(await tool("outline", { path: "main.ts" }), /pending/);
    });

    it("says so when there is no language server", async () => {
      host.write({ "a.lua": "function greet() end\n" });
      for (const name of ["outline", "definition", "references", "hover", "diagnostics"]) {
        const symbol = /outline|diagnostics/.test(name) ? {} : { symbol: "greet" };
        assert.match(await tool(name, { path: "a.lua", ...symbol }), /No language server for lua/);
      }
      const renamed = await tool("rename_symbol", { path: "a.lua", symbol: "greet", new_name: "hello" });
      assert.match(renamed, /No language server for lua/);
    });

    it("names the way out of a wrong symbol, line or path", async () => {
      assert.match(await tool("hover", { path: "main.ts", symbol: "nope(" }), /not in main\.ts/);
      assert.match(await tool("hover", { path: "main.ts", symbol: "total", line: 99 }), /not on line 99.*but on 4/);
      assert.match(await tool("outline", { path: "none.ts" }), /not a file on disk/);
    });

    it("reads nothing outside the workspace, and no secret", async () => {
      fs.writeFileSync(host.file("../../outside.ts"), "export const hidden = 'far away';\n");
      fs.symlinkSync(host.file("../../outside.ts"), host.file("link.ts"));
      host.write({
        ".env": "TOKEN=abc\n",
        "use.ts": 'import { hidden } from "../../outside";\nexport default hidden;\n',
      });
      assert.match(await tool("outline", { path: "../../outside.ts" }), /outside the workspace/);
      assert.match(await tool("outline", { path: "link.ts" }), /outside the workspace/);
      assert.match(await tool("outline", { path: ".env" }), /may hold secrets/);
      assert.match(await tool("definition", { path: "use.ts", symbol: "hidden" }), /^Defined in outside\.ts, which/);
    });

    it("renames into the proposal, and not in plan mode", async () => {
      const args = { path: "shapes.ts", symbol: "area", new_name: "surface" };
      await host.command("plan", "on");
      await tool("rename_symbol", args);
      assert.deepEqual(host.pending(), []);
      await host.command("plan", "off");
      await tool("rename_symbol", args);
      assert.deepEqual(host.pending().sort(), ["main.ts", "other.ts", "shapes.ts"]);
      assert.equal(host.read("other.ts"), PROJECT["other.ts"]);
      await host.command("apply");
      assert.equal(host.read("other.ts"), PROJECT["other.ts"].replaceAll("area", "surface"));
      assert.match(host.read("main.ts"), /The area comes[^]*surface\(3\)/);
    });

    it("asks which of two declarations to rename", async () => {
      host.write({ "two.ts": "export class A {\n  go() {}\n}\nexport class B {\n  go() {}\n}\n" });
      assert.match(await tool("rename_symbol", { path: "two.ts", symbol: "go", new_name: "run" }), /lines 2, 5/);
      await tool("rename_symbol", { path: "two.ts", symbol: "B.go", new_name: "run" });
      await host.command("apply");
      assert.match(host.read("two.ts"), /go\(\)[^]*run\(\)/);
    });
  });

  describe("after an apply", () => {
    const notice = (code: string, data = /./) =>
      until(`a notice ${code} with ${data}`, () =>
        host.chat.page().items.find((item): item is NoticeItem & { id: string } => {
          return item.kind === "notice" && item.code === code && data.test(item.text);
        }),
      );
    const isLoaded = (name: string) => vscode.workspace.textDocuments.some(({ uri }) => uri.fsPath === host.file(name));

    it("reports the errors that it introduced, in closed callers too, and only those", async () => {
      await host.call([
        host.edit(
          "shapes.ts",
          "export function area(side: number)",
          "\nexport function area(side: number, unit: string)",
        ),
      ]);
      await until("the callers to be loaded", () => isLoaded("main.ts") && isLoaded("other.ts"));
      await tool("diagnostics", { path: "other.ts" });
      await host.command("apply");
      const { text, actions } = await notice("errors-introduced", /3 errors/);
      assert.deepEqual(text.match(/\w+\.ts:\d+/g)!.sort(), ["main.ts:4", "other.ts:2", "shapes.ts:10"]);
      assert.equal(actions![0].label, "Fix these");
      await host.chat.dispatch(actions![0].intent);
      assert.match(host.lastAdded(), /main\.ts:4 error ts2554/);
      assert.doesNotMatch(host.lastAdded(), /ts2322/);
      assert.doesNotMatch(await host.nextRequest(), /ts2554/);
    });

    it("reports the errors of a new file", async () => {
      await host.call([{ name: "write_file", args: { path: host.path("new.ts"), content: "export const a = b;\n" } }]);
      await host.command("apply");
      assert.match((await notice("errors-introduced", /^.*\n.*$/)).text, /new\.ts:1 error ts2304/);
    });

    it("reaches the model once under auto-apply, from a line that did not change", async () => {
      const unsubscribe = host.answerQuestions("yes");
      await host.command("auto-apply", "on");
      unsubscribe();
      const path = host.path("main.ts");
      await host.call([{ name: "read_file", args: { path } }]);
      await until("the file to be loaded", () => isLoaded("main.ts"));
      await tool("diagnostics", { path: "main.ts" });
      await host.call([host.edit("main.ts", 'import { area } from "./shapes";\n', "")]);
      await notice("errors-introduced", /^.*\n.*$/);
      await host.nextRequest();
      assert.equal(host.sim.requests.at(-1)!.raw.match(/main\.ts:3 error ts2304/g)?.length, 1);
    });

    itAtLength("takes back what a later apply has mended, before the model hears of it", async () => {
      await host.show("main.ts");
      await host.call([
        host.edit("main.ts", "// The", "later(); // The"),
        host.edit("main.ts", "(3);", "(3);\nfunction later() {}"),
      ]);
      const { right } = await host.openDiff("main.ts");
      const acceptFirst = async () => {
        const [{ command }] = await run<vscode.CodeLens[]>("vscode.executeCodeLensProvider", right.uri);
        await run(command!.command, ...command!.arguments!);
      };
      await acceptFirst();
      await notice("errors-introduced", /^.*\n.*$/);
      await acceptFirst();
      await notice("errors-gone");
      assert.doesNotMatch(await host.nextRequest(), /introduced/);
    });

    itAtLength("works with a server that pushes its findings", async () => {
      host.write({ "a.css": "a { color: red; }\n\nb { color }\n" });
      const { document } = await host.show("a.css");
      await until("the old error", () => vscode.languages.getDiagnostics(document.uri).length > 0);
      await host.call([host.edit("a.css", "a { color: red; }", "a { color: ; }")]);
      await host.command("apply");
      assert.deepEqual((await notice("errors-introduced")).text.match(/a\.css:\d+/g), ["a.css:1"]);
    });

    itAtLength(
      "says that it could not check a file that the editor has not reloaded, and no tool answers from the old text",
      async () => {
        host.write({ "unwatched/a.ts": "export const a = 1;\n" });
        await tool("diagnostics", { path: "unwatched/a.ts" });
        await host.call([host.edit("unwatched/a.ts", "1", "missing")]);
        await host.command("apply");
        await notice("errors-unchecked", /unwatched\/a\.ts/);
        assert.match(await host.nextRequest(), /could not check the applied edits to .*a\.ts/);
        assert.match(await tool("diagnostics", { path: "unwatched/a.ts" }), /not loaded the current text/);
      },
    );

    itAtLength("under TypeScript 7's setting, says that it could not check a file that no tab shows", async () => {
      const folder = vscode.workspace.workspaceFolders![0].uri.fsPath;
      const settings = vscode.Uri.file(`${folder}/.vscode/settings.json`);
      const isOn = () => vscode.workspace.getConfiguration("typescript").get("experimental.useTsgo") === true;
      // Not every version of VS Code knows this setting, so it cannot be set through the API.
      await vscode.workspace.fs.writeFile(settings, Buffer.from('{ "typescript.experimental.useTsgo": true }'));
      try {
        await until("the setting", isOn);
        await host.call([host.edit("main.ts", "(3)", "(missing)")]);
        await host.command("apply");
        await notice("errors-unchecked", /main\.ts/);
      } finally {
        await vscode.workspace.fs.writeFile(settings, Buffer.from("{}"));
        await until("the setting to go", () => !isOn());
      }
    });

    itAtLength("reports, once, an error that a slow server publishes after the check", async () => {
      host.write({ "slow.txt": "red\nold\n", "unwatched/b.ts": "export const b = 1;\n" });
      const { document } = await host.show("slow.txt");
      await tool("diagnostics", { path: "unwatched/b.ts" });
      await host.call([host.edit("slow.txt", "red", "blue"), host.edit("unwatched/b.ts", "1", "2")]);
      await host.command("apply");
      // The end of the check shows by the file that it could not check.
      await notice("errors-unchecked", /unwatched\/b\.ts/);
      const slow = vscode.languages.createDiagnosticCollection();
      const publish = (...texts) =>
        slow.set(document.uri, [
          ...texts.map((text) => new vscode.Diagnostic(new vscode.Range(0, 0, 0, 1), text)),
          new vscode.Diagnostic(new vscode.Range(1, 0, 1, 1), "From before the edit"),
        ]);
      try {
        publish("Too blue");
        await notice("errors-introduced", /^.*\n.*Too blue.*$/);
        publish("Too blue", "Too late");
        await notice("errors-introduced", /2 errors/);
        assert.match(await host.nextRequest(), /introduced these errors:\n.*Too blue\n.*Too late/);
      } finally {
        slow.dispose();
      }
    });

    it("lets Stop end the wait for a check that is under way", async () => {
      host.write({ "a.css": "a { color: red; }\n" });
      const { document } = await host.show("a.css");
      await host.call([host.edit("a.css", "red", "blue")]);
      const restless = vscode.languages.createDiagnosticCollection();
      const publishing = setInterval(() => restless.set(document.uri, []), 100);
      // The extension shares this module. Here its wait never runs out, and Stop comes the moment that it begins.
      const { setTimeout: sleep } = timers;
      let endedByStop = false;
      timers.setTimeout = (ms, value, options) => {
        if (ms !== MAX_CHECK_WAIT_MS) return sleep(ms, value, options);
        options?.signal?.addEventListener("abort", () => (endedByStop = true));
        queueMicrotask(() => void host.chat.dispatch({ kind: "stop" }));
        return sleep(2 ** 30, value, options);
      };
      try {
        await host.command("apply");
        const sent = host.sim.requests.length;
        await host.chat.dispatch({ kind: "send", text: "Go on." });
        assert.deepEqual([endedByStop, host.sim.requests.length], [true, sent]);
      } finally {
        timers.setTimeout = sleep;
        clearInterval(publishing);
        restless.dispose();
      }
    });
  });

  describe("in the editor", () => {
    it("offers Fix with Reasonix on an error, which ends in the diff", async () => {
      const { document } = await host.show("shapes.ts");
      const { range } = await until("the error", () => vscode.languages.getDiagnostics(document.uri)[0]);
      const fixesAt = async (at: vscode.Range) => {
        const actions = await run<vscode.CodeAction[]>(
          "vscode.executeCodeActionProvider",
          document.uri,
          at,
          "quickfix",
        );
        return actions.filter(({ title }) => title === "Fix with Reasonix");
      };
      assert.deepEqual(await fixesAt(new vscode.Range(1, 0, 1, 0)), []);
      const [{ command }] = await fixesAt(range);
      host.sim.reply({ calls: [host.edit("shapes.ts", '"wrong already"', "0")] }, "Fixed.");
      const first = host.sim.requests.length;
      await run(command!.command, ...command!.arguments!);
      assert.match(host.sim.requests[first].raw, /shapes\.ts:13 error ts2322/);
      assert.match(host.sim.requests[first].raw, /wrong already/);
      assert.match((await host.diffOf("shapes.ts")).right.getText(), /old: number = 0;/);
    });

    it("explains the declaration around the cursor, and never a secret file", async () => {
      await tool("outline", { path: "shapes.ts" });
      (await host.show("shapes.ts")).selection = new vscode.Selection(2, 4, 2, 4);
      await run("reasonixPair.explainSelection");
      assert.match(host.lastAdded(), /Explain .*shapes\.ts:2-5/);
      assert.match(host.lastAdded(), /side \* side/);
      assert.doesNotMatch(host.lastAdded(), /Box/);

      const sent = host.sim.requests.length;
      host.write({ ".env": "TOKEN=abc\n" });
      await host.show(".env");
      await run("reasonixPair.explainSelection");
      assert.equal(host.sim.requests.length, sent);
    });
  });
});
