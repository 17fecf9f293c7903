import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { secretsInHome } from "../../../src/cli/secrets";
import { readTranscript, transcriptTotals } from "../../../src/cost/transcript";
import { recordTranscript } from "../../../src/cost/transcript-writer";
import { usageStats } from "../../../src/cost/usage-stats";
import { loginSecret, storedLogin } from "../../../src/features/mcp/client/oauth";
import { readGrants, saveGrant } from "../../../src/features/mcp/grants";
import { cacheListing, readCachedListing } from "../../../src/features/mcp/listing-cache";
import { checkDaily } from "../../../src/features/updates/releases";
import { Journal } from "../../../src/proposal/journal";
import { projectHash } from "../../../src/support/home";
import { VERSION } from "../../../src/support/version";
import { startOnRealFiles } from "../../support/chat";
import { scratchFolder } from "../../support/scratch";
import { assertResumes, digestOf, restoreSample, REVIEW_SAMPLES, SAMPLES, saveSample } from "./stored-sample";

const SERVER = { url: "https://mcp.example.com/" };
const GRANT = { id: "0123456789abcdef", server: "notes", tool: "notes_add", level: "allow" };
const LISTING = {
  tools: [{ name: "add", description: "", parameters: {}, readOnlyHint: false, needsTask: false }],
  skipped: [],
  instructions: "",
};
const LOGIN = {
  version: 1,
  redirectUrl: "http://127.0.0.1/",
  tokens: { access_token: "made-up", token_type: "Bearer" },
};
const DEAD_PID = 2 ** 22 + 1;
const edit = (search, replace) => ({ name: "edit_file", args: { path: "a.txt", search, replace } });
const TOUCH = { name: "run_command", args: { command: "git init -q" } };

/** Writes one of everything that this version stores, by using it. */
async function writeSample(sample) {
  const folder = scratchFolder();
  const [root, home] = ["project", "home"].map((name) => path.join(folder, name));
  const answer = ({ options }) => options.find(({ id }) => id === "always")?.id ?? "yes";
  const h = await startOnRealFiles({
    root,
    home,
    name: "sample",
    files: { "a.txt": "one\n", "half.txt": "after\n" },
    answer,
  });
  const endTranscript = recordTranscript(h.log, path.join(folder, "transcript.jsonl"), {
    source: "reasonix-pair",
  });
  const memory = { type: "user", scope: "project", name: "tabs", description: "Prefers tabs", content: "Use tabs." };
  const plan = { name: "submit_plan", args: { plan: "1. Count up\n2. Count on" } };
  h.sim.reply(
    { reasoning: "Plan first.", calls: [plan, TOUCH, { name: "remember", args: memory }, edit("one", "two")] },
    "Proposed.",
  );
  for (const input of ["count up", "/apply", "dropped", "/retry", "/effort high"]) await h.send(input);
  h.sim.reply(
    { calls: [edit("two", "three"), { name: "mark_step_complete", args: { stepId: "1" } }] },
    "Three is pending.",
  );
  await h.send("count on");
  endTranscript();
  await h.chat.dispose();
  fs.rmSync(path.join(root, ".git"), { recursive: true });
  fs.writeFileSync(path.join(folder, "last-request.json"), h.sim.requests.at(-1).raw);

  await saveGrant(home, { ...GRANT, ids: [GRANT.id] }, GRANT.level);
  await cacheListing(home, "sample", LISTING);
  await secretsInHome(home).set(loginSecret(SERVER), JSON.stringify(LOGIN));
  await checkDaily(home, SERVER.url, () => Promise.reject(new Error("offline")));
  const journals = path.join(home, "pair/journal", projectHash(root));
  const change = (name) => ({
    file: path.join(root, name),
    before: { kind: "file", bytes: Buffer.from("before\n") },
    after: { kind: "file", bytes: Buffer.from("after\n") },
  });
  (await Journal.begin(journals, [change("half.txt"), change("a.txt")])).release();
  const [journal] = fs.readdirSync(journals);
  fs.renameSync(path.join(journals, journal), path.join(journals, journal.replace(/^\d+/, String(DEAD_PID))));
  saveSample(folder, sample);
  return sample;
}

const RELEASED = {
  [`${SAMPLES}/0.1.0`]: "4dc2d1ad1d350fb0",
  [`${SAMPLES}/0.2.0`]: "7478f87f46c394f1",
  [`${REVIEW_SAMPLES}/0.1.0`]: "847956ab9cddcbad",
  [`${REVIEW_SAMPLES}/0.2.0`]: "835605b1d2839fe2",
};

describe("stored formats", () => {
  it("of each release are kept as that release wrote them", async () => {
    // At the commit that is released, and at no other.
    if (process.env.SAVE_SAMPLE) await writeSample(path.join(SAMPLES, VERSION));
    const samples = [SAMPLES, REVIEW_SAMPLES].flatMap((at) => fs.readdirSync(at).map((name) => `${at}/${name}`));
    assert.deepEqual(Object.fromEntries(samples.map((sample) => [sample, digestOf(sample)])), RELEASED);
  });

  for (const version of [...fs.readdirSync(SAMPLES), "today"]) {
    const sample = () =>
      version === "today" ? writeSample(path.join(scratchFolder(), version)) : path.join(SAMPLES, version);

    it(`of ${version}: the chat opens whole, and resumes without a cache miss`, async () => {
      const folder = scratchFolder();
      const h = await startOnRealFiles({ ...restoreSample(await sample(), folder), name: "sample" });
      assert.deepEqual(
        h.items("user").map(({ text }) => text),
        ["count up", "dropped", "count on"],
      );
      assert.deepEqual([h.state().pending.length, h.state().plan.steps.map(({ done }) => done)], [1, [true, false]]);
      await assertResumes(h, folder);

      h.answer = "yes";
      await h.send("/apply");
      assert.deepEqual([h.read("a.txt"), h.read("half.txt")], ["three\n", "before\n"]);
      await h.send("/undo");
      await h.send("/undo");
      assert.equal(h.read("a.txt"), "one\n");
    });

    it(`of ${version}: memory, grants, usage, the transcript and MCP's files are read`, async () => {
      const folder = scratchFolder();
      const { root, home } = restoreSample(await sample(), folder);
      const { all } = (await usageStats(home)).periods;
      assert.deepEqual(
        [all.calls, transcriptTotals(readTranscript(path.join(folder, "transcript.jsonl"))).calls],
        [6, 6],
      );
      assert.deepEqual([readGrants(home).grants, readCachedListing(home, "sample")], [[GRANT], LISTING]);
      assert.deepEqual(await (await storedLogin(secretsInHome(home), SERVER)).tokens(), LOGIN.tokens);

      const h = await startOnRealFiles({ root, home });
      h.sim.reply({ calls: [TOUCH] });
      await h.send("hi");
      assert.match(h.sim.requests[0].body.messages[0].content, /Prefers tabs/);
      assert.deepEqual([h.questions, fs.existsSync(path.join(root, ".git"))], [[], true]);
    });
  }

  it("of the CLI's secrets are left untouched when newer", async () => {
    const newer = '{"format":2,"vault":[]}';
    const home = scratchFolder({ "pair/secrets.json": newer });
    await assert.rejects(secretsInHome(home).set("token", "x"), /newer Reasonix Pair/);
    assert.equal(fs.readFileSync(path.join(home, "pair/secrets.json"), "utf8"), newer);
  });
});
