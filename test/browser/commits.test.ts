import assert from "node:assert/strict";
import { startVsCode, until } from "../harness/vscode.mjs";
import { startSimulator } from "../simulator";
import { bash } from "../support/git";
import { describeOnLinux } from "../unit/run/tree/support";
import { freshChat, photographFailure, replied, send } from "./editor-steps";
import { assertAccessible, lastCard, mainButton, painted, review, unfold } from "./panel-steps";

describeOnLinux("the model's commits in the panel", () => {
  let sim, code, panel;

  async function run(command, reply) {
    sim.reply({ calls: [{ name: "run_command", args: { command } }] }, reply);
    await send(panel, "Go on");
    await replied(panel, reply);
  }

  before(async () => {
    sim = await startSimulator();
    code = await startVsCode({ env: sim.env, files: { "a.ts": "one\n" } });
    bash(
      code.folder,
      `git init -q -b main; git config user.name T; git config user.email t@example.com; git add .; git commit -qm Start
      git switch -qc side; echo side > a.ts; git commit -qam Side; git switch -q main`,
    );
    panel = await freshChat(code, sim);
  });
  afterEach(function () {
    return photographFailure(this.currentTest, code);
  });
  after(() => Promise.all([code?.stop(), sim?.close()]));

  it("lists them beside the files, offers nothing half-way, and applies and undoes them", async () => {
    await run(
      `git switch -qc fix/login; echo two > a.ts; git commit -qam 'Check the <token> before the session is looked up'
      echo x > b.ts; git add b.ts; git commit -qm 'Add a test'; git merge side`,
      "It stopped at a conflict.",
    );
    await panel.getByText("half-way through a merge").waitFor();
    assert.equal(await panel.getByRole("button", { name: /^Apply/ }).count(), 0);
    await code.screenshot("commits-half-way");

    await run("echo both > a.ts; git commit -qa --no-edit", "Merged.");
    await unfold(review(panel));
    await review(panel).getByRole("group", { name: "3 commits" }).waitFor();
    await code.screenshot("commits-dark");
    await assertAccessible(panel, "commits");
    await code.setTheme("light");
    const { x, width } = await code.page.locator(".part.sidebar").boundingBox();
    await code.page.mouse.move(x + width, 400);
    await code.page.mouse.down();
    await code.page.mouse.move(x + 220, 400, { steps: 3 });
    await code.page.mouse.up();
    await painted(panel);
    await code.screenshot("commits-light-narrow");

    await mainButton(panel).click();
    await unfold(lastCard(panel));
    await panel.locator(".commits[data-status=applied]").waitFor();
    assert.equal(bash(code.folder, "git status -sb"), "## fix/login");
    await code.screenshot("commits-applied");
    await send(panel, "/undo");
    await until("main again", () => bash(code.folder, "git --no-optional-locks status -sb") === "## main");
  });
});
