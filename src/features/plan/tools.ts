import * as z from "zod/mini";
import { parseJson } from "../../support/json";
import { oneLine } from "../../support/text";
import { isObject } from "../../support/user-files";
import { defineTool, type Tool, type ToolArgs, type ToolOutput } from "../../tools/tool";
import { stepsIn, titleOf, type PlanStep } from "./outline";

export interface Plan {
  title: string;
  body: string;
  steps: PlanStep[];
}

export interface Planner {
  submit(plan: Plan, signal: AbortSignal): Promise<ToolOutput>;
  /** The approved plan, for a revision to build on. */
  approved(): Plan | undefined;
  tick(stepId: string): string;
}

export interface Choice {
  question: string;
  options: { id: string; title: string; summary?: string }[];
  allowCustom?: boolean;
}

export function stepOf({ steps }: Plan, stepId: string): PlanStep | undefined {
  return steps.find(({ id }) => id === stepId) ?? steps.find(({ id }) => id === stepId.replace(/^step\W?/i, ""));
}

const step = z.object({ id: z.string(), title: z.string() });

const TITLES = ["title", "label", "name", "step", "text", "content", "description"];

/**
 * Models write a list's items as plain strings, without ids, or with fields of their own. What is neither id nor
 * title goes into `summary`, or without one into the title.
 */
function reshaped(args: ToolArgs, key: string, more: "title" | "summary", firstId = 1): ToolArgs {
  const list = typeof args[key] === "string" ? parseJson(args[key]) : args[key];
  if (!Array.isArray(list)) return args;
  const items = list.map((item: unknown, index) => {
    const { id = firstId + index, ...fields }: ToolArgs = isObject(item) ? item : { title: item };
    const titleKey = TITLES.find((name) => typeof fields[name] === "string");
    if (titleKey === undefined) return item;
    const { [titleKey]: title, ...others } = fields;
    const details = Object.entries(others).flatMap(([name, value]) => {
      if (value === null) return [];
      const text = typeof value === "string" ? value : JSON.stringify(value);
      return name === "summary" || name === "description" ? text : `${name}: ${text}`;
    });
    if (details.length === 0) return { id: String(id), title };
    const detail = details.join("; ");
    return { id: String(id), title, [more]: more === "title" ? `${String(title)} (${detail})` : detail };
  });
  return { ...args, [key]: items };
}

export function planTools(planner: Planner): Tool[] {
  return [
    defineTool({
      name: "submit_plan",
      description: "Show a Markdown plan with numbered steps, and wait for approval",
      listing: "signature",
      access: "chat",
      args: z.object({ plan: z.string(), steps: z.optional(z.array(step)), summary: z.optional(z.string()) }),
      reshape: (args) => reshaped(args, "steps", "title"),
      subject: ({ plan, summary }) => summary ?? titleOf(plan),
      run({ plan, steps, summary }, { signal }) {
        if (!plan.trim()) throw new Error("The plan is empty.");
        const listed = steps?.length ? steps.map((given) => ({ ...given, done: false })) : stepsIn(plan);
        return planner.submit({ title: oneLine(summary ?? titleOf(plan), 80), body: plan, steps: listed }, signal);
      },
    }),
    // The approval names these two, so they cost nothing until there is a plan.
    defineTool({
      name: "mark_step_complete",
      description: "Tick a step of the approved plan.",
      listing: "none",
      access: "chat",
      args: z.object({ stepId: z.string(), result: z.optional(z.string()) }),
      subject({ stepId, result }) {
        const plan = planner.approved();
        const name = (plan && stepOf(plan, stepId)?.title) ?? stepId;
        return result ? `${name}: ${result}` : name;
      },
      run: ({ stepId }) => planner.tick(stepId),
    }),
    defineTool({
      name: "revise_plan",
      description: "Replace the steps that are left; waits for approval.",
      listing: "none",
      access: "chat",
      args: z.object({ reason: z.string(), remainingSteps: z.array(step), summary: z.optional(z.string()) }),
      reshape(args) {
        // An id that is made up here must not be that of a finished step.
        const taken = planner.approved()?.steps.map(({ id, done }) => (done && Number(id)) || 0) ?? [];
        return reshaped(args, "remainingSteps", "title", Math.max(0, ...taken) + 1);
      },
      subject: ({ reason }) => reason,
      run({ reason, remainingSteps, summary }, { signal }) {
        const plan = planner.approved();
        if (!plan) throw new Error("No plan is approved. Call submit_plan.");
        const body = [reason, "", ...remainingSteps.map(({ title }, index) => `${index + 1}. ${title}`)].join("\n");
        const done = plan.steps.filter(({ id, done }) => done && !remainingSteps.some((next) => next.id === id));
        const steps = [...done, ...remainingSteps.map((given) => ({ ...given, done: false }))];
        return planner.submit({ title: summary ?? plan.title, body, steps }, signal);
      },
    }),
  ];
}

export function choiceTool(ask: (choice: Choice, signal: AbortSignal) => Promise<ToolOutput>): Tool {
  const option = z.object({ id: z.string(), title: z.string(), summary: z.optional(z.string()) });
  return defineTool({
    name: "ask_choice",
    description: "Ask the user to pick one of 2 to 10 options, given as strings",
    listing: "signature",
    access: "chat",
    args: z.object({
      question: z.string(),
      options: z.array(option).check(z.minLength(2), z.maxLength(10)),
      allowCustom: z.optional(z.boolean()),
    }),
    reshape: (args) => reshaped(args, "options", "summary"),
    subject: ({ question }) => question,
    run: (choice, { signal }) => ask(choice, signal),
  });
}
