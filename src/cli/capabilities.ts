import type { Capabilities } from "../protocol/front-end";

export const TERMINAL_CAN: Capabilities = {
  redraw: false,
  showDiffs: false,
  openSettings: false,
  showMeter: false,
  showWideTables: true,
  keepInput: false,
  stayOpen: false,
};
