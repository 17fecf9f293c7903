import assert from "node:assert/strict";
import os from "node:os";
import path from "node:path";
import { callOutput } from "../../../../src/features/mcp/client/content";
import { startChat } from "../../../support/chat";
import { scratchFolder } from "../../../support/scratch";
import { callTools, configWith, realServer, rowsOf, scriptedServer, settled, toolsNamed } from "./servers";

const json = JSON.stringify;

async function withEntry(entry: object, options = {}) {
  const h = await startChat({ homeFiles: configWith({ mcpServers: { s: entry } }), answer: "yes", ...options });
  await settled(h);
  return h;
}

describe("an MCP entry written for another agent", () => {
  it("starts with ~, a list as its command, and other names for its keys", async () => {
    const { command, args } = scriptedServer({ tools: toolsNamed("env") }).entry;
    const environment = { PORT: 80, DIR: "~/data", TOKEN: "$MY_TOKEN", PASSWORD: "a$B" };
    const entry = { type: "local", command: [command, ...args, "~/s.js", "a~b"], environment, enabled: "true" };
    const h = await withEntry(entry, { env: { MY_TOKEN: "t" } });
    const { argv, PORT, DIR, TOKEN, PASSWORD } = JSON.parse((await callTools(h, ["s_env"]))[0]);
    assert.deepEqual(
      [argv, PORT, DIR, TOKEN, PASSWORD],
      [[path.join(os.homedir(), "s.js"), "a~b"], "80", path.join(os.homedir(), "data"), "t", "a$B"],
    );
    assert.deepEqual(h.notices(), []);
  });

  it("stays off however its switch is spelled, and where that cannot be read", async () => {
    const server = scriptedServer({});
    const switches = [{ disabled: "yes" }, { Disabled: 1 }, { enabled: false }, { disabled: "for now" }];
    const mcpServers = Object.fromEntries(switches.map((off, n) => [`s${n}`, { ...server.entry, ...off }]));
    const h = await startChat({ homeFiles: configWith({ mcpServers }) });
    const rows = await settled(h);
    assert.deepEqual(
      [server.starts(), [rows.s0, rows.s1, rows.s2].map((row) => row.split(" ")[0])],
      [[], ["disabled", "disabled", "disabled"]],
    );
    assert.match(h.noticesOf("file-problem"), /s3.disabled\): Expected true or false.*\n.*not started/);
  });

  it("withholds the tools that it turns off, and is warned of what is not used", async () => {
    const { entry } = scriptedServer({ tools: toolsNamed("read", "delete", "drop_all") });
    const h = await withEntry({
      ...entry,
      disabledTools: ["delete", "drop_al"],
      autoApprove: ["read"],
      evn: { A: "b" },
    });
    assert.doesNotMatch((await callTools(h, ["s_delete"]))[0], /delete got/);
    assert.match(h.noticesOf("file-problem"), /autoApprove.*\/mcp allow.*\n.*evn.* env\b.*\n.*drop_al\b.*drop_all/);
  });

  it("is found in Cursor's file, and named where it stands outside mcpServers", async () => {
    const { entry } = scriptedServer({});
    const files = { ".cursor/mcp.json": json({ mcpServers: { s: entry } }), ".mcp.json": json({ lost: entry }) };
    const h = await startChat({ files });
    assert.match((await settled(h)).s, /waiting for your approval · this project \(.cursor\/mcp.json\)/);
    assert.match(h.noticesOf("file-problem"), /\(lost\).*"mcpServers"/);
  });
});

describe("an added MCP server", () => {
  it("serves only this project, unless the user says otherwise", async () => {
    // Untrusted, so that nothing starts.
    const h = await startChat({ trusted: false, files: { "tools/s.mjs": "" } });
    await h.send(`/mcp add files=${realServer("filesystem", h.root)}`);
    await h.send(`/mcp add --global shared=${realServer("filesystem", h.root)}`);
    await h.send("/mcp add own=node tools/s.mjs");
    await h.send("/mcp add --global plain=node tools/s.mjs");
    assert.ok(h.services.config().mcp[1].includes(path.join(h.root, "tools")));
    const scopes = () => Object.entries<string>(rowsOf(h)).map(([name, detail]) => `${name} ${detail.split(" · ")[1]}`);
    const everywhere = ["shared all projects (config.json)", "plain all projects (config.json)"];
    assert.deepEqual(scopes(), ["files this project (config.json)", "own this project (config.json)", ...everywhere]);
    await h.send("/mcp remove own");
    assert.deepEqual(scopes(), ["files this project (config.json)", ...everywhere]);
    await h.reopen({ name: undefined, roots: [scratchFolder()] });
    await h.send("/mcp");
    assert.deepEqual(scopes(), everywhere);
  });

  it("comes from a form, which stays until it is right and is taken once", async () => {
    const server = scriptedServer({ tools: toolsNamed("env") });
    const h = await startChat({ answer: "yes", env: { MINE: "from-outside" } });
    await h.send("/mcp add");
    const { id: item, form } = h.items("card").at(-1);
    const submit = (values) => h.chat.dispatch({ kind: "submitForm", item, values });
    const good = { target: server.line, name: "s", variables: 'export A="one two"\n\nB: ${env:MINE}' };
    for (const bad of [
      { target: " " },
      { target: "A=1 node s" },
      { target: '{"a":1}' },
      { name: "a b" },
      { variables: "x" },
    ]) {
      await submit({ ...good, ...bad });
      assert.ok(h.items("card").at(-1).form.problem, JSON.stringify(bad));
    }
    const scope = form.fields.at(-1).options[0].value;
    await Promise.all([submit({ ...good, scope }), submit({ ...good, scope, name: "twice" })]);
    assert.deepEqual([Object.keys(rowsOf(h)), h.items("card").length], [["s"], 1]);
    assert.match((await settled(h)).s, /^connected.*this project/);
    assert.match((await callTools(h, ["s_env"]))[0], /"A":"one two","B":"from-outside"/);
    await h.send("/mcp remove s");
    assert.deepEqual(rowsOf(h), {});
  });

  it("leaves the cards that listed it when it is removed, as a revoked permission does", async () => {
    const h = await withEntry(scriptedServer({ tools: toolsNamed("a") }).entry);
    await h.send("/mcp allow s_a");
    await h.send("/mcp grants");
    await h.send("/mcp revoke s_a");
    await h.send("/mcp remove s");
    await h.until(() => h.items("card").every(({ rows }) => rows.length === 0));
    assert.equal(h.items("card").length, 3);
  });
});

describe("what passes to and from an MCP server", () => {
  it("gives the model a result's text and its data, and data that repeats the text once", async () => {
    const h = await withEntry(scriptedServer({ tools: toolsNamed("raw") }).entry);
    const result = (text, structuredContent) => ({ content: [{ type: "text", text }], structuredContent });
    assert.deepEqual(await callTools(h, ["s_raw", { result: result("Found 1", { ids: [7] }) }]), [
      'Found 1\n{"ids":[7]}',
    ]);
    assert.equal(callOutput(result('{ "ids": [7] }', { ids: [7] })).text, '{ "ids": [7] }');
    assert.equal(callOutput(result("Seven", { result: "Seven" })).text, "Seven");
  });

  it("says that a call was not run where Stop came at its question", async () => {
    const server = scriptedServer({ tools: toolsNamed("a") });
    const h = await withEntry(server.entry);
    h.answer = () => void h.stop();
    const [result] = await callTools(h, ["s_a"]);
    assert.match(result, /not run/i);
    assert.deepEqual(server.received("tools/call"), []);
  });

  it("sends arguments as they were given", async () => {
    const properties = { id: { type: "string" }, note: {}, count: { type: "number" } };
    const server = scriptedServer({ tools: [{ name: "put", inputSchema: { type: "object", properties } }] });
    const h = await withEntry(server.entry);
    const args = { id: "007", note: null, text: " a\r\nb ", "a.b": '{"c":1}', list: [], flag: "true" };
    await callTools(h, ["s_put", args]);
    assert.deepEqual(
      server.received("tools/call").map(({ params }) => params.arguments),
      [args],
    );
  });
});
