import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { dsml, DSML_VARIANTS } from "../../simulator";
import { startChat, startOnRealFiles } from "../../support/chat";

const READ = { name: "read_file", args: { path: "a.txt" } };
const files = { "a.txt": "one\n" };
const repairs = (h) =>
  h
    .items("notice")
    .filter((item) => item.level === "repair")
    .map(({ code, text }) => [code, /\w+_\w+/.exec(text)?.[0]]);
const everShown = (h) =>
  h.events.map((event) => (event.item?.kind === "tool" ? "" : (event.item?.text ?? event.text ?? ""))).join("");
const lastNotice = (h) => h.items("notice").at(-1);

describe("leaked calls", () => {
  for (const variant of DSML_VARIANTS) {
    it(`recovers ${variant} markup that is split mid-tag, and never shows it`, async () => {
      const h = await startChat({ files });
      h.sim.reply({ text: `I will look.\n\n${dsml([READ], variant)}`, chunkSize: 3, paceMs: 1 }, "Done.");
      await h.send("read");
      assert.match(h.results()[0], /^1: one/);
      assert.doesNotMatch(everShown(h), /DSML|invoke|</);
      assert.deepEqual(repairs(h), [["call-recovered", "read_file"]]);
      assert.deepEqual(h.sim.problems(), []);
    });
  }

  const json = JSON.stringify({ name: READ.name, arguments: READ.args });
  for (const [name, reply] of [
    ["JSON in the text", { text: `Reading.\n${json}` }],
    ["JSON in the reasoning", { reasoning: `I should read it. ${json}`, text: "" }],
    ["markup in the reasoning", { reasoning: `I should read it.\n${dsml([READ])}`, text: "One moment." }],
  ]) {
    it(`recovers ${name}`, async () => {
      const h = await startChat({ files });
      h.sim.reply(reply, "Done.");
      await h.send("read");
      assert.match(h.results()[0], /^1: one/);
      assert.doesNotMatch(everShown(h), /DSML|"arguments"/);
      assert.deepEqual(h.sim.problems(), []);
    });
  }

  for (const [name, reply] of [
    ["in a fence", { text: `It looks like this:\n\`\`\`\n${dsml([READ])}\n\`\`\`` }],
    ["in a code span", { text: `Send \`${json}\`` }],
    ["in a quotation", { text: `> ${json}` }],
    ["followed by prose", { text: `A call such as ${json} would read the file.` }],
    ["weighed in the reasoning", { reasoning: `I could use ${json}`, text: "No need to read: it is 4." }],
    ["to no known tool", { text: '{"name":"Ada","arguments":{"a":1}}' }],
  ]) {
    it(`does not run a call ${name}`, async () => {
      const h = await startChat({ files });
      h.sim.reply(reply);
      await h.send("explain");
      assert.deepEqual(h.results(), []);
      assert.equal(h.items("reply")[0].text, reply.text);
    });
  }

  it("asks for approval of a recovered command like any other", async () => {
    const h = await startOnRealFiles();
    h.sim.reply(dsml([{ name: "run_command", args: { command: "touch made" } }]), "Fine.");
    await h.send("go");
    assert.equal(h.questions[0].code, "touch made");
    assert.ok(!fs.existsSync(path.join(h.root, "made")));
  });

  it("asks again when the markup breaks off", async () => {
    const h = await startChat();
    h.sim.reply(dsml([{ name: "write_file", args: { path: "b", content: "x".repeat(200) } }]).slice(0, 250), "Sorry.");
    await h.send("go");
    assert.deepEqual([h.state().pending, h.items("reply").map((item) => item.text)], [[], ["Sorry."]]);
  });

  it("prefers a real call to a leaked one", async () => {
    const h = await startChat({ files });
    h.sim.reply({ text: dsml([READ]), calls: [{ name: "list_directory", args: {} }] }, "Done.");
    await h.send("go");
    assert.deepEqual(
      h.items("tool").map((item) => item.name),
      ["list_directory"],
    );
  });
});

describe("arguments", () => {
  for (const args of [
    "{path: 'a.txt',}",
    '```json\n{"path":"a.txt"}\n```',
    '"{\\"path\\":\\"a.txt\\"}"',
    '{"path":"a.txt"',
    '{"path":"a.txt","head":"1","tail":null}',
    '{"path":"a.txt</｜DSML｜parameter>"}',
  ]) {
    it(`mends ${JSON.stringify(args)}`, async () => {
      const h = await startChat({ files });
      h.sim.reply({ calls: [{ name: "read_file", args }] }, "Done.");
      await h.send("go");
      assert.match(h.results()[0], /^1: one/);
      assert.deepEqual(repairs(h), [["arguments-mended", "read_file"]]);
      await h.send("/status");
      assert.match(h.items("card").at(-1).markdown, /Repairs \| 1/);
    });
  }

  for (const finish of ["length", "tool_calls"]) {
    for (const [name, args] of [
      ["write_file", '{"path":"b.txt","content":"half of'],
      ["write_file", '{"path":"b.txt","content":"whole"'],
      ["run_command", '{"command":"ls"'],
      ["use_tool", '{"name":"delete_file","args":{"path":"a.txt"}'],
    ]) {
      it(`refuses ${args} after ${finish}`, async () => {
        const h = await startChat({ files, answer: "yes" });
        h.sim.reply({ calls: [{ name, args }], finish }, "Again.");
        await h.send("go");
        assert.match(h.results()[0], /^Not run: the arguments were cut off/);
        assert.deepEqual([h.state().pending, h.questions, h.sim.problems()], [[], [], []]);
      });
    }
  }

  it("names the argument that does not fit the schema, and an unknown tool's neighbours", async () => {
    const h = await startChat();
    h.sim.reply(
      {
        calls: [
          { name: "read_file", args: {} },
          { name: "read.text", args: {} },
        ],
      },
      "Oh.",
    );
    await h.send("go");
    assert.match(h.results()[0], /required property "path"/);
    assert.match(h.results()[1], /no tool named read_text\. Similar: .*read_file/);
  });

  it("gives a schema through use_tool on request and on a bad call, and shows the inner name", async () => {
    const h = await startChat({ files });
    const use = (args) => ({ name: "use_tool", args: { name: "get_file_info", args } });
    h.sim.reply({ calls: [use(undefined), use({}), use({ path: "a.txt" })] }, "Done.");
    await h.send("go");
    assert.deepEqual(JSON.parse(h.results()[0]).parameters.required, ["path"]);
    assert.match(h.results()[1], /^Not run.*Schema: /);
    assert.ok(h.items("tool").some((row) => row.name === "get_file_info" && row.status === "done"));
  });

  it("renames a call id that was used before", async () => {
    const h = await startChat({ files });
    const call = { name: "list_directory", args: {}, id: "same" };
    h.sim.reply({ calls: [{ ...READ, id: "same" }, call] }, { calls: [call] }, "Done.");
    await h.send("go");
    assert.deepEqual([h.results().length, h.sim.requests.at(-1).status], [3, 200]);
  });
});

describe("loops", () => {
  it("stops the third identical call, and ends a hopeless storm with a summary and Continue", async () => {
    const h = await startChat({
      files,
      script: ({ lastText }) => (/Stopped:/.test(lastText) ? "I am stuck." : { calls: [READ] }),
    });
    await h.send("go");
    assert.deepEqual(
      h.results().map((text) => /this is a loop/.test(text)),
      [false, false, true, true, true],
    );
    assert.equal(h.items("reply").at(-1).text, "I am stuck.");
    assert.equal(lastNotice(h).code, "call-loop");
    assert.equal(lastNotice(h).actions[0].intent.name, "continue");
    assert.equal(h.log.last("turnEnd").outcome, "paused");
  });

  it("lets a file be read again after an edit, by tool or by block", async () => {
    const h = await startChat({ files });
    const edit = { name: "edit_file", args: { path: "a.txt", search: "one", replace: "two" } };
    const block = "a.txt\n<<<<<<< SEARCH\ntwo\n=======\nthree\n>>>>>>> REPLACE\n";
    h.sim.reply({ calls: [READ, READ, edit, READ, READ] }, { text: block, calls: [READ] }, "Done.");
    await h.send("go");
    assert.doesNotMatch(h.results().join(), /loop/);
    assert.match(h.results().at(-1), /^1: three/);
  });

  it("stops thinking that repeats, and does not send it back", async () => {
    const h = await startChat();
    h.sim.reply(
      { reasoning: "Wait, let me check the lookup once more to be safe.\n\n".repeat(40), text: "Success!" },
      "I got stuck.",
    );
    await h.send("go");
    assert.equal(lastNotice(h).code, "thought-loop");
    assert.doesNotMatch(h.sim.requests[1].raw, /once more/);
    assert.deepEqual(
      h.items("reply").map((item) => item.text),
      ["I got stuck."],
    );
  });

  it("pauses at the step limit with a summary, and Continue goes on", async () => {
    const h = await startChat({ files, settings: { maxSteps: 2 } });
    h.sim.reply({ calls: [READ] }, { calls: [{ name: "list_directory", args: {} }] }, "Half done.", "All done.");
    await h.send("go");
    assert.match(h.sim.requests[2].lastText, /step limit/);
    assert.equal(lastNotice(h).code, "step-limit");
    await h.chat.dispatch(lastNotice(h).actions[0].intent);
    assert.equal(h.items("reply").at(-1).text, "All done.");
    assert.equal(lastNotice(h).actions, undefined);
    assert.ok(h.sim.requests.every((request) => request.extendsPrevious));
  });

  it("asks again after an empty reply, a bounded number of times", async () => {
    const h = await startChat({ script: () => ({ reasoning: "Hm.", text: "" }) });
    await h.send("go");
    assert.equal(h.sim.requests.length, 3);
    assert.match(h.noticeAt(-1, "no-usable-reply"), /3 times/);
  });

  it("takes no edit from a reply that was cut off", async () => {
    const h = await startChat({ files });
    h.sim.reply({
      text: "a.txt\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE\n\nb.txt\n<<<<<<< SEA",
      finish: "length",
    });
    await h.send("go");
    assert.deepEqual(h.state().pending, []);
    assert.equal(lastNotice(h).code, "output-limit");
  });
});
