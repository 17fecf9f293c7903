import type { Capabilities } from "../protocol/front-end";

export const EDITOR_CAN: Capabilities = {
  redraw: true,
  showDiffs: true,
  openSettings: true,
  showMeter: true,
  showWideTables: false,
  keepInput: true,
  stayOpen: true,
};
