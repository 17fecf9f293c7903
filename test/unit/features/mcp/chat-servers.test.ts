import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { Mcp } from "../../../../src/features/mcp/mcp";
import { startChat } from "../../../support/chat";
import { scratchFolder, writeFiles } from "../../../support/scratch";
import { callTools, configWith, eventually, realServer, rowsOf, scriptedServer, settled, toolsNamed } from "./servers";

const json = JSON.stringify;

describe("the life of an MCP server", () => {
  for (const hold of ["initialize", "tools/list"]) {
    it(`one that never answers ${hold} delays no message, and shows as failed`, async () => {
      const server = scriptedServer({ hold });
      const h = await startChat({
        homeFiles: configWith({ mcpServers: { s: { ...server.entry, startupTimeoutMs: 3_600_000 } } }),
      });
      await h.send("Hello");
      assert.equal(h.items("reply")[0].text, "OK.");

      writeFiles(h.home, configWith({ mcpServers: { s: { ...server.entry, startupTimeoutMs: 500 } } }));
      // On a busy machine the handshake itself may be what runs out of time.
      assert.match((await settled(h)).s, /^failed: It did not answer (initialize|tools\/list) within 0.5 s/);
      assert.match(h.noticesOf("mcp-failed"), /server s\b/);
      await eventually(() => server.alive() === 0);
      assert.deepEqual(server.received("notifications/cancelled"), []);
    });
  }

  it("names the servers when a command is given none, or a wrong one", async () => {
    const off = { command: "unused", disabled: true };
    const h = await startChat({ homeFiles: configWith({ mcpServers: { one: off, two: off } }) });
    for (const input of ["/mcp tools", "/mcp logs three"]) await h.send(input);
    assert.deepEqual(h.notices(), ["name-a-server", "name-a-server"]);
    assert.match(h.noticesOf(), /: one, two\.\n.*: one, two\.$/);
  });

  it("chats share it, and a new config, a restart, a reload and a quit leave no process doubled or behind", async () => {
    const server = scriptedServer({ tools: toolsNamed("env"), stubborn: true });
    const config = (version) => configWith({ mcpServers: { s: { ...server.entry, env: { VERSION: version } } } });
    const h = await startChat({ homeFiles: config(1), answer: "yes" });
    const other = await startChat({ home: h.home, root: h.root, answer: "yes" });
    await settled(h);
    await settled(other);
    assert.equal(server.starts().length, 1);

    writeFiles(h.home, config(22));
    await settled(h);
    await other.chat.dispose();
    assert.equal(JSON.parse((await callTools(h, ["s_env"]))[0]).VERSION, "22");
    await h.command("mcp", "restart s");
    await settled(h);
    assert.equal(server.alive(), 2);

    server.change({ hold: "initialize" });
    await h.reopen();
    await eventually(() => server.received("initialize").length === 4);
    await h.chat.dispose();
    await eventually(() => server.alive() === 0);
    assert.deepEqual(
      server.starts().map(({ doubled }) => doubled),
      [false, false, false, false],
    );
  });

  it("a missing command is named, with buttons for the log and a restart", async () => {
    const h = await startChat({ flags: { mcp: ["x=no-such-mcp-command"] } });
    await h.send("Hello");
    const [notice] = h.items("notice");
    assert.match(h.noticeAt(0, "mcp-failed"), /no-such-mcp-command was not found/);
    await h.chat.dispatch(notice.actions[0].intent);
    assert.match(h.items("card").at(-1).markdown, /^```\nThe command/);
  });

  it("holds up a terminal's first message only for a moment", async () => {
    const server = scriptedServer({ hold: "initialize" });
    const homeFiles = configWith({ mcpServers: { s: { ...server.entry, startupTimeoutMs: 3_600_000 } } });
    const h = await startChat({ homeFiles, kind: "cli" });
    await h.send("Hello");
    assert.equal(h.items("reply")[0].text, "OK.");
  });

  it("holds up no message for an --mcp server whose tools are known from last time", async () => {
    const server = scriptedServer({ tools: toolsNamed("add") });
    const h = await startChat({ flags: { mcp: [`s=${server.line}`] }, kind: "cli" });
    await h.services.parts
      .find((part) => part instanceof Mcp)
      .set.named("s")
      .running.connection.connect();
    server.change({ hold: "initialize" });
    await h.reopen({ name: undefined });
    h.services.parts.find((part) => part instanceof Mcp).set.named("s").running.connection.connect = () =>
      assert.fail("The message waited.");
    await h.send("Hello");
    assert.match(h.sent(), /s_add\(/);
  });

  it("does not load the SDK where no server is configured", () => {
    const code = `
      const { startChat } = require("./test/support/chat");
      const isLoaded = () => Object.keys(require.cache).some((file) => /(mcp-sdk|html).vendor|modelcontextprotocol/.test(file));
      (async () => {
        const h = await startChat();
        await h.send("Hello");
        await h.send("/mcp");
        const before = isLoaded();
        await h.send("/mcp add x=no-such-mcp-command");
        await h.until(() => h.notices().length);
        await require("./test/support/scratch").runCleanUps();
        console.log(before, isLoaded());
        process.exit();
      })();`;
    assert.equal(
      execFileSync(process.execPath, ["--import", "tsx", "-e", code], { encoding: "utf8" }).trim(),
      "false true",
    );
  });
});

describe("a project's MCP servers", () => {
  for (const [file, key] of [
    [".mcp.json", "mcpServers"],
    [".reasonix/settings.json", "mcpServers"],
    [".vscode/mcp.json", "servers"],
  ]) {
    it(`in ${file} run only once approved, and again when they change`, async () => {
      const server = scriptedServer({ tools: toolsNamed("a") });
      const h = await startChat({ files: { [file]: json({ [key]: { s: server.entry } }) } });
      await h.send("One");
      await h.send("Two");
      assert.deepEqual([h.questions.map(({ topic }) => topic), server.starts()], [["trust"], []]);
      assert.deepEqual(JSON.parse(h.questions[0].code), { s: server.entry });

      h.answer = "yes";
      await h.command("mcp", "start s");
      h.answer = "no";
      await h.reopen({ name: undefined });
      assert.match((await settled(h)).s, /^connected/);

      h.write(file, json({ [key]: { s: { ...server.entry, env: { NODE_OPTIONS: "" } } } }));
      await h.send("Three");
      assert.equal(h.questions.length, 3);
      assert.match((await settled(h)).s, /^waiting for your approval/);
      await eventually(() => server.alive() === 0);
    });
  }

  it("do not run in an untrusted workspace, nor do the user's", async () => {
    const server = scriptedServer({});
    const files = { ".mcp.json": json({ mcpServers: { p: server.entry } }) };
    const h = await startChat({
      files,
      homeFiles: configWith({ mcp: [`u=${server.line}`] }),
      trusted: false,
      flags: { trust: true },
    });
    await h.send("Hello");
    assert.match(Object.values(await settled(h)).join(), /not trusted.*not trusted/);
    assert.deepEqual([server.starts(), h.questions], [[], []]);
    h.trusted = true;
    assert.match(Object.values(await settled(h)).join(), /^connected.*,connected/);
  });

  it("get their variables, inputs and env file, and never the DeepSeek key", async () => {
    const { entry } = scriptedServer({ tools: toolsNamed("env") });
    const args = [
      ...entry.args,
      "${workspaceFolder}${/}x",
      "${env:COLOUR}",
      "${NOT_SET:-plain}",
      "${input:zone}",
      8080,
    ];
    const env = { TOKEN: "${input:token}", STOLEN: "${env:DEEPSEEK_API_KEY}" };
    const inputs = [
      { id: "token", type: "promptString", password: true },
      { id: "zone", type: "pickString", options: ["eu", "us"], default: "us" },
    ];
    const text = json({ inputs, servers: { "my server": { ...entry, args, env, cwd: "sub", envFile: "sub/vars" } } });
    const files = {
      ".vscode/mcp.json": `\uFEFF// Ours\r\n${text.slice(0, -1)},\r\n}`,
      "sub/vars": '\uFEFFFROM_FILE="a b"\r\n',
    };
    const h = await startChat({
      files,
      env: { COLOUR: "red" },
      flags: { trust: true },
      answer: { option: "yes", text: "$& ${x}" },
    });
    await h.send("Hello");
    await settled(h);
    assert.deepEqual(
      h.questions.map(({ input }) => input?.secret),
      [undefined, true],
    );
    const seen = JSON.parse((await callTools(h, ["my_server_env"]))[0]);
    assert.deepEqual(seen.argv, [path.join(h.root, "x"), "red", "plain", "us", "8080"]);
    assert.deepEqual(
      [seen.cwd, seen.TOKEN, seen.FROM_FILE, seen.STOLEN, seen.DEEPSEEK_API_KEY],
      [path.join(h.root, "sub"), "$& ${x}", "a b", "", undefined],
    );
    await h.command("mcp", "logout my_server");
    assert.match((await settled(h)).my_server, /^waiting for a value/);
  });

  it("are named with their fault when broken, and the rest still work", async () => {
    const { entry } = scriptedServer({});
    const mcpServers = {
      good: { ...entry, startupTimeoutMs: "60000", callTimeoutMs: null, autoApprove: [] },
      off: { ...entry, disabled: true },
      typed: { command: "x", args: { y: 1 } },
      empty: {},
      unset: { command: "${NOPE}" },
    };
    const files = { ".mcp.json": json({ mcpServers }), ".vscode/mcp.json": '{\n"servers": {\n oops } }' };
    const h = await startChat({ files, homeFiles: configWith({ mcp: [7, 'q=x "y'] }), flags: { trust: true } });
    const rows = await settled(h);
    assert.deepEqual(
      [rows.good, rows.off].map((detail) => detail.split(" · ")[0]),
      ["connected", "disabled"],
    );
    const expected = [
      /config.json, line 1 \(mcp.0\): Expected a string/,
      /mcp.1\): A quote/,
      /empty\): Expected an object/,
      /line 1 \(mcpServers.typed.args\): Expected text in quotes, not an object/,
      /typed\): This server is not started/,
      /mcp.json, line 3/,
      /\$\{NOPE\} has no value/,
    ];
    assert.equal(h.notices().length, expected.length, h.noticesOf());
    expected.forEach((problem, index) => assert.match(h.noticeAt(index, "file-problem"), problem));
  });
});

describe("the MCP commands", () => {
  it("add and remove servers, and keep the rest of config.json", async () => {
    const server = scriptedServer({ tools: toolsNamed("a") });
    const before = '{\n  "theirs": 1,\n  "mcp": [\n    // Why\n    "x=no-such-mcp-command"\n  ]\n}\n';
    const h = await startChat({ homeFiles: { "config.json": before }, kind: "cli" });
    await h.send(`/mcp add --global s=${server.line}`);
    assert.match(rowsOf(h).s, /^connected · 1 tools/);
    await h.send(`/mcp add s=other`);
    assert.match(h.noticeAt(-1, "name-taken"), /\bs\b/);
    assert.deepEqual(
      (await h.chat.complete("/mcp remove s")).items.map(({ insert }) => insert),
      ["remove s"],
    );
    await h.send("/mcp remove s");
    assert.equal(h.read(path.join(h.home, "config.json")), before);
    await eventually(() => server.alive() === 0);
  });

  it("add a server from the catalogue", async () => {
    // Untrusted, so that nothing is downloaded.
    const h = await startChat({ trusted: false, kind: "cli", root: path.join(scratchFolder(), "my project") });
    await h.send("/mcp add");
    await h.chat.dispatch(h.items("card").at(-1).rows[0].actions[0].intent);
    assert.deepEqual(h.services.config().projects[fs.realpathSync.native(h.root)].mcp, [
      `filesystem=npx -y @modelcontextprotocol/server-filesystem ${json(h.root)}`,
    ]);
    await h.send("/mcp add nonsense");
    assert.match(h.noticeAt(-1, "not-found"), /nonsense/);
  });

  it("list and read resources, each from the server that has it", async () => {
    const other = scriptedServer({
      resources: ["n:1", "n:2", "n:3"].map((uri) => ({ uri })),
      pageSize: 2,
      text: "A note",
    });
    const h = await startChat({ flags: { mcp: [`notes=${other.line}`, `demo=${realServer("everything")}`] } });
    await h.send("/resource");
    assert.equal(h.log.fact("external"), undefined);
    await h.chat.dispatch(
      h
        .items("card")
        .at(-1)
        .rows.find(({ label }) => label === "n:3").actions[0].intent,
    );
    await h.send("/resource demo://resource/dynamic/text/7");
    await h.send("Use them");
    assert.match(h.sent(), /n:3\nA note[^]*Resource 7: This is a plaintext resource/);
    assert.deepEqual([h.log.fact("external"), other.received("resources/read").length], [true, 1]);
    assert.deepEqual(
      (await h.chat.complete("/resource n:2")).items.map(({ insert }) => insert),
      ["n:2"],
    );
  });

  it("send prompts, with their arguments", async () => {
    const h = await startChat({
      flags: { mcp: [`demo=${realServer("everything")}`] },
      answer: { option: "yes", text: "Oslo" },
    });
    await h.send("/prompt");
    assert.ok(rowsOf(h)["args-prompt(city, state?)"]);
    for (const [args, expected] of [
      ['state=NY city="New York"', "New York, NY?"],
      ["Xi'an Shaanxi province", "Xi'an, Shaanxi province?"],
      ["", "in Oslo?"],
    ]) {
      await h.send(`/prompt args-prompt ${args}`);
      assert.ok(h.sent().endsWith(expected), h.sent());
    }
    assert.equal(h.log.fact("external"), true);
    await h.send("/prompt nope");
    assert.match(h.noticeAt(-1, "not-found"), /nope/);
  });

  it("send a prompt that looks like a command as a message", async () => {
    const server = scriptedServer({ prompts: [{ name: "my prompt" }], text: "!echo hello" });
    const h = await startChat({ flags: { mcp: [`s=${server.line}`] } });
    await h.send("/prompt");
    await h.chat.dispatch(h.items("card").at(-1).rows[0].actions[0].intent);
    assert.deepEqual([h.sent().endsWith("!echo hello"), h.items("tool")], [true, []]);
  });
});
