import { writeFiles } from "../../test/harness/system.mjs";
import type { ScriptedCall } from "../../test/simulator";
import { runCli } from "../support/cli";
import { TEST_COMMAND } from "../support/project";
import type { Action, Agent } from "./agent";

const viaUseTool = (name: string, args: object) => ({ name: "use_tool", args: { name, args } });

export function pairCall(action: Action): ScriptedCall {
  switch (action.kind) {
    case "list":
      return { name: "list_directory", args: { path: action.path } };
    case "search":
      return { name: "search_content", args: { pattern: action.pattern, path: action.path } };
    case "read":
      return { name: "read_file", args: { path: action.path, range: action.lines?.join("-") } };
    case "edit":
      return { name: "edit_file", args: { path: action.path, search: action.before, replace: action.after } };
    case "run":
      return { name: "run_command", args: { command: action.command } };
    case "plan": {
      const steps = action.steps.map((title, at) => ({ id: String(at + 1), title }));
      return viaUseTool("submit_plan", { plan: action.title, steps });
    }
    case "stepDone":
      return viaUseTool("mark_step_complete", { stepId: String(action.step + 1), result: "Done." });
    case "remember": {
      const { name, fact } = action;
      return viaUseTool("remember", { type: "project", scope: "project", name, description: fact, content: fact });
    }
  }
}

/** Edits are applied at once and the tests may run without a question, as with the peers. */
export function pair(cli: string): Agent {
  return {
    name: "Reasonix Pair",

    configure({ home }) {
      writeFiles(home, {
        ".reasonix/config.json": JSON.stringify({ pair: { autoApply: true, checkForUpdates: false } }),
      });
    },

    call: pairCall,

    async session({ project, env }, chat, prompts) {
      // A plan waits for the user's yes.
      const lines = [...prompts].flatMap((prompt) => (prompt.startsWith("Make a plan") ? [prompt, "y"] : [prompt]));
      await runCli(cli, ["code", "--session", chat, "--no-sandbox", "--allow", TEST_COMMAND], lines, {
        cwd: project,
        env,
      });
    },

    oneShot: (prompt) => [process.execPath, cli, "run", prompt],
  };
}
