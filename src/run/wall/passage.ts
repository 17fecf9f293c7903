// How a wall's commands come to the gate.
import { Gate } from "../gate/gate";
import type { Crossing } from "./crossing";
import { outputOf, type Site, type Wall, type WallOptions } from "./wall";

const ASKING_TIMEOUT_MS = 600_000;

/** `inside` gives the path by which commands know one of the project's. */
export function gateOf(
  wall: Wall,
  options: WallOptions,
  site: Site,
  inside: (file: string) => string,
  crossing?: () => Crossing,
): Gate | undefined {
  const { gate: policy, roots, env } = options;
  const runInside = async (cwd: string, [file = "", ...args]: string[]): Promise<string> => {
    const program = { file, args, cwd: inside(cwd), env: options.env, timeoutMs: ASKING_TIMEOUT_MS };
    return String((await outputOf(wall, program)).stdout);
  };
  const project = { roots, env, runInside, view: (file: string) => wall.view(file) };
  return policy && new Gate(policy, project, crossing, site.newFolder());
}
