import assert from "node:assert/strict";
import path from "node:path";
import { approvalsFile } from "../../../../src/workspace/approvals";
import { startChat } from "../../../support/chat";
import { scratchCli } from "../../../support/cli";
import { scratchFolder, writeFiles } from "../../../support/scratch";
import { scriptedServer, toolsNamed } from "../mcp/servers";
import { describeOnLinux } from "../../run/tree/support";
import { call, commitEverything, turn } from "../shell/support";

const json = (value) => JSON.stringify(value, null, 2);

/** What /doctor shows, as plain text. */
async function checkUp(h) {
  await h.send("/doctor");
  const card = h.items("card").at(-1);
  return { card, text: card.markdown.replace(/\\(.)/g, "$1"), warnings: card.rows.map(({ label }) => label) };
}

describe("settings as people type them", () => {
  it("hold a turn to a budget in quotes, under keys in another case", async () => {
    const h = await startChat({ homeFiles: { "config.json": json({ Pair: { turnbudget: "0.0000001" } }) } });
    await turn(h, call("list_directory", { path: "." }));
    assert.match(h.questions[0].title, /budget/i);
    assert.equal(h.sim.requests.length, 1);
  });

  it("are warned of once, with the file, the line, the key and the nearest right one", async () => {
    const config = json({ pair: { turnBuget: 1, effort: "hihg" }, dayBudget: 3 });
    const h = await startChat({ homeFiles: { "config.json": config }, env: { REASONIX_SEARCH: "nope" } });
    await h.send("One");
    await h.send("Two");
    assert.deepEqual(
      h
        .noticesOf("file-problem")
        .split("\n")
        .map((text) => text.replace(h.home + path.sep, ""))
        .sort(),
      [
        'The environment (REASONIX_SEARCH): Expected true or false, not "nope", so it is not used.',
        "config.json, line 3 (pair.turnBuget): This key is not used. Did you mean turnBudget?",
        'config.json, line 4 (pair.effort): Expected low | high | max, not "hihg", so it is not used. Did you mean high?',
        'config.json, line 6 (dayBudget): This key is not used. Settings belong inside "pair", as in { "pair": { "turnBudget": 1 } }.',
      ],
    );
  });

  it("are warned of in a project's own config.json, unless the project is the home folder", async () => {
    const h = await startChat({ files: { ".reasonix/config.json": json({ pair: { turnBudget: 1 } }) } });
    assert.match(h.noticesOf("file-problem"), /project.\.reasonix.config\.json is not read/);
    const atHome = await startChat({ root: h.root, home: path.join(h.root, ".reasonix") });
    assert.deepEqual([atHome.notices(), atHome.chat.settings().turnBudget], [[], 1]);
  });

  it("are shown their place where they have VS Code's spelling", async () => {
    const h = await startChat({ homeFiles: { "config.json": json({ "reasonixPair.turnBudget": 1 }) } });
    assert.match(h.noticesOf("file-problem"), /"pair"/);
  });

  it("are checked before the next request when they change in a running chat", async () => {
    const h = await startChat();
    await h.send("One");
    h.settings = { chatBudget: "five" };
    await h.send("Two");
    assert.match(h.noticesOf("file-problem"), /^VS Code's settings \(chatBudget\): Expected a number/);
  });

  it("are changed under the spelling that they have", async () => {
    const h = await startChat({ homeFiles: { "config.json": '{ "Pair": { "Currency": "usd" } }' } });
    await h.send("/currency CNY");
    assert.deepEqual(JSON.parse(h.read(path.join(h.home, "config.json"))), { Pair: { Currency: "CNY" } });
  });
});

describe("/doctor", () => {
  it("shows all that is loaded and from where, at no cost", async () => {
    const h = await startChat({
      files: { "CLAUDE.md": "@style.md", "style.md": "Tabs", ".agents/skills/ship/SKILL.md": "Ship it" },
      homeFiles: {
        "config.json": json({
          pair: { dayBudget: 2, effort: "low" },
          mcp: [`s=${scriptedServer({ tools: toolsNamed("a") }).line}`],
        }),
        "settings.json": json({ hooks: { Stop: ["true"] } }),
        "memory/global/tabs.md": "Tabs",
      },
      settings: { effort: "max" },
    });
    commitEverything(h.root);
    await h.send("/permissions allow npm test");
    const { card, text, warnings } = await checkUp(h);
    const config = path.join("~", ".reasonix", "config.json");
    for (const line of [
      "Key: accepted, from DEEPSEEK_API_KEY",
      `dayBudget: 2 · ${config}`,
      `effort: "max" · VS Code's settings`,
      "npm test · ",
      "Stop: true · Yours",
      "s: connected · all projects",
      `.${path.sep}style.md · imported by .${path.sep}CLAUDE.md`,
      "**Sandbox**",
      "global: tabs · ",
      "ship · ",
    ]) {
      assert.ok(text.includes(line), `${line} is missing from:\n${text}`);
    }
    assert.match(text, /- Shell: \S+[^]*- git: \d/);
    assert.deepEqual([warnings, h.log.last("call")], [[], undefined]);
    await h.chat.dispatch(card.actions.find(({ label }) => label === "Cost of this chat").intent);
    assert.equal(h.items("card").at(-1).title, "Cost of this chat");
  });

  it("lists a fault of each kind of file, also after its warning, until it is corrected", async () => {
    const h = await startChat({
      files: {
        ".mcp.json": json({ mcpServers: { a: { comand: "x" } } }),
        ".claude/skills/a/SKILL.md": "---\ndisable-model-invokation: true\n---\nA",
        "AGENTS.md": "@gone.md",
      },
      homeFiles: {
        "config.json": json({ pair: { webb: false } }),
        "settings.json": json({ hooks: { PreToolUze: ["true"] } }),
        "memory/global/tabs.md": "---\ntype: usr\n---\nTabs",
        "pair/mcp-grants.json": json({ grants: [{ id: "1", server: "a", tool: "b", level: "alow" }] }),
      },
    });
    writeFiles(h.home, { [path.relative(h.home, approvalsFile(h.home, h.root))]: json({ grant: ["make"] }) });
    await h.send("Hello");
    const meant = (warnings) =>
      warnings.flatMap((text) => /Did you mean (.*)\?|(@gone.md)/.exec(text)?.slice(1).join("") ?? []).sort();
    const all = ["@gone.md", "PreToolUse", "allow", "command", "disable-model-invocation", "grants", "user", "web"];
    assert.deepEqual(meant((await checkUp(h)).warnings), all);
    h.write("gone.md", "Here");
    writeFiles(h.home, { "config.json": "{}" });
    assert.deepEqual(meant((await checkUp(h)).warnings), all.slice(1, -1));
  });

  it("names a refused key, a missing shell and a missing git, and shows no secret", async () => {
    const settings = { shell: "no-such-shell", searxngUrl: "http://me:hunter2@127.0.0.1:1/?token=hunter2" };
    const h = await startChat({ env: { DEEPSEEK_API_KEY: "sk-wrong-0123456789abcdef", PATH: "" }, settings });
    const { card, warnings } = await checkUp(h);
    assert.match(warnings.join("\n"), /came from DEEPSEEK_API_KEY[^]*no-such-shell[^]*git/i);
    assert.doesNotMatch(JSON.stringify(card), /hunter2|0123456789abcdef/);
  });

  it("names a grant in the file that could never let a command run", async () => {
    const h = await startChat();
    writeFiles(h.home, { [path.relative(h.home, approvalsFile(h.home, h.root))]: json({ grants: ["npm test", "*"] }) });
    assert.match((await checkUp(h)).warnings.join("\n"), /^.*approvals.*cannot be allowed.*$/);
  });

  it("keeps what a file says as text", async () => {
    const command = "echo [x](http://127.0.0.1/) <b>\u202e";
    const h = await startChat({ homeFiles: { "settings.json": json({ hooks: { Stop: [command] } }) } });
    assert.doesNotMatch((await checkUp(h)).card.markdown, /[^\\]\[x|[^\\]<b|\u202e/);
  });

  it("works with no folder, and starts nothing in an untrusted one", async () => {
    assert.deepEqual((await checkUp(await startChat({ mode: "chat" }))).warnings, []);
    const server = scriptedServer({});
    const h = await startChat({ trusted: false, homeFiles: { "config.json": json({ mcp: [`s=${server.line}`] }) } });
    assert.match((await checkUp(h)).warnings.join(), /untrusted workspace/);
    assert.equal(server.starts().length, 0);
  });

  it("runs from the command line, approves nothing, and has the status 1 where it warns", async () => {
    const server = scriptedServer({});
    const homeFiles = { "config.json": json({ pair: { sandbox: "off" } }) };
    const cli = await scratchCli({ homeFiles, files: { ".mcp.json": json({ mcpServers: { s: server.entry } }) } });
    const sound = await cli.run(["doctor"]);
    assert.match(sound.stdout, /Key: accepted[^]*s: waiting for your approval[^]*Nothing is wrong/);
    assert.deepEqual([sound.status, sound.stderr, server.starts()], [0, "", []]);
    writeFiles(cli.home, { "config.json": json({ pair: { turnBuget: 1 } }) });
    const faulty = await cli.run(["doctor", "."]);
    assert.deepEqual([faulty.status, (faulty.stdout + faulty.stderr).match(/Did you mean turnBudget/g).length], [1, 1]);
  });
});

describeOnLinux("/doctor and the sandbox", () => {
  it("tries the sandbox from the command line too", async () => {
    const { stdout } = await (await scratchCli()).run(["doctor"]);
    assert.match(stdout, /A trial command could not/);
    assert.doesNotMatch(stdout, /sandbox: false/);
  });

  it("names what the sandbox lacks, and tries it again once that is there", async () => {
    const h = await startChat({ env: { PATH: scratchFolder() } });
    assert.match((await checkUp(h)).warnings.join("\n"), /The sandbox needs /);
    h.env.PATH = process.env.PATH;
    const { text, warnings } = await checkUp(h);
    assert.match(text, /A trial command could not/);
    assert.deepEqual(warnings, []);
  });
});
