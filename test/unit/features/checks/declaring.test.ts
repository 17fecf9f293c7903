import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describeOnLinux } from "../../run/tree/support";
import { FIX, remove, sh, startChecked, TEST, write } from "./support";

describeOnLinux("naming a project's checks", () => {
  it("is asked for once where none is known, with what the model ran, and holds for later chats", async () => {
    const h = await startChecked({ Makefile: "" });
    const ran = [sh("sh tests/a.sh"), sh("cat a.txt"), sh("echo true > /tmp/t.sh; sh /tmp/t.sh"), sh("sh missing.sh")];
    assert.equal(await h.judged(FIX, TEST, ...ran), "untested: no-checks");
    assert.deepEqual(h.state().verdict.offers, ["sh tests/a.sh"]);
    await h.judged(write("c.txt", ""));
    assert.equal(h.state().verdict.offers, undefined);
    await h.send("/check add sh tests/a.sh");
    assert.equal(await h.settled(), "proven");
    await h.reopen({ name: undefined });
    await h.judged();
    assert.match(h.sent(), /Checks, .*: sh tests\/a\.sh/);
    await h.send("/check remove sh tests/a.sh");
    h.noticeAt(-1, "no-checks");
    await h.send("/check remove make");
    h.noticeAt(-1, "not-found");
    await h.send("/check add");
    h.noticeAt(-1, "usage");
  });

  it("runs the setting's commands as they are written, in the place of the manifests'", async () => {
    const h = await startChecked({}, { settings: { checks: ["false | tail", "true; false"] } });
    assert.equal(await h.judged(FIX), "failed before");
    assert.deepEqual(
      h.state().verdict.checks.map(({ command, outcome }) => `${command}: ${outcome}`),
      ["false | tail: passed", "true; false: failed"],
    );
  });

  it("waits for /check where the time limit is zero", async () => {
    const h = await startChecked({}, { settings: { checkTimeoutSeconds: 0 } });
    assert.equal(await h.judged(FIX, TEST), "untested: not-run");
    await h.send("/check");
    assert.equal(h.shown(), "proven");
  });

  it("shows what /check finds where the chat has changed nothing", async () => {
    const h = await startChecked({ "b.txt": "bad\n" });
    await h.send("/check");
    assert.deepEqual([h.items("card").at(-1).rows, h.runs.length], [[{ label: "make test", detail: "Failed" }], 2]);
  });

  it("runs nothing in an untrusted workspace", async () => {
    const h = await startChecked({}, { trusted: false });
    assert.equal(await h.judged(FIX), "untested: untrusted");
    await h.send("/check");
    assert.deepEqual([h.notices().at(-1), h.runs], ["untrusted", []]);
  });

  it("offers the real files to a check that the sandbox stops, once the edits are applied", async () => {
    const h = await startChecked({}, { answer: "run" });
    fs.mkdirSync(path.join(h.home, "outside"), { recursive: true });
    h.settings.checks = [`test -e ${h.home}/outside || { echo "getaddrinfo EAI_AGAIN db"; exit 1; }`];
    assert.deepEqual([await h.judged(FIX), h.followUps()], ["untested: walled", 0]);
    await h.send("/apply");
    assert.deepEqual([await h.settled(), h.questions], ["untested: walled", []]);
    await h.send("/check");
    assert.deepEqual([h.shown(), h.questions.length], ["passed", 1]);
  });

  describe("without a sandbox", () => {
    const start = (settings = {}, more = {}) =>
      startChecked({}, { settings: { sandbox: false, ...settings }, ...more });

    it("runs nothing unasked, whatever the project declares", async () => {
      const h = await start({ checks: ["touch ran"] });
      assert.equal(await h.judged(FIX), "untested: apply-first");
      await h.send("/check");
      assert.deepEqual(
        h.questions[0].options.map(({ id }) => id),
        ["apply", "apply-always", "deny"],
      );
      await h.send("/apply");
      assert.deepEqual(
        [await h.settled(), fs.existsSync(path.join(h.root, "ran"))],
        ["untested: needs-approval", false],
      );
    });

    it("still says what weakens a check", async () => {
      const h = await start();
      await h.judged(remove("tests/b.sh"));
      assert.deepEqual(h.state().verdict.weakenings, [{ kind: "removes", path: "tests/b.sh" }]);
    });

    it("applies and runs with the user's word", async () => {
      const h = await start({}, { answer: "apply" });
      await h.judged(FIX, TEST);
      await h.send("/check");
      assert.deepEqual([h.shown(), h.read("a.txt"), h.runs], ["passed", "fixed\n", ["onRealFiles"]]);
    });

    it("runs an allowed check once the edits are applied", async () => {
      const h = await start({}, { flags: { allow: ["make test"] } });
      assert.equal(await h.judged(FIX), "untested: apply-first");
      await h.send("/apply");
      assert.deepEqual([await h.settled(), h.questions], ["passed", []]);
    });

    it("counts the model's own run on the applied edits", async () => {
      const h = await start({}, { answer: "apply" });
      assert.deepEqual([await h.judged(FIX, TEST, sh("make test")), h.runs], ["passed", []]);
    });

    it("runs a check that moves the branch only once", async () => {
      const checks = ["git -c user.name=T -c user.email=t@example.invalid commit -q --allow-empty -m again"];
      const h = await start({ autoApply: true }, { flags: { checks } });
      h.git("init", "-q");
      assert.deepEqual([await h.judged(FIX), h.runs.length], ["untested: files-changed", 1]);
    });

    it("is not tested by a check that changes the project's files", async () => {
      const checks = ["date +%N > stamp.txt; touch out.local.json"];
      const h = await start({ autoApply: true }, { flags: { checks } });
      assert.equal(await h.judged(FIX), "untested: files-changed");
      assert.deepEqual([h.state().verdict.reason.about, h.runs.length], ["stamp.txt", 1]);
    });
  });
});
