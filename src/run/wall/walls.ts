import { BUBBLEWRAP } from "./binds";
import { MACOS, seatbelt } from "./seatbelt";
import type { WallMaker } from "./wall";

const BY_SYSTEM: Partial<Record<NodeJS.Platform, WallMaker[]>> = { linux: [BUBBLEWRAP], darwin: [seatbelt(MACOS)] };

/** The walls that can stand around a copy on this system, the best first. */
export const COPY_WALLS = BY_SYSTEM[process.platform] ?? [];
