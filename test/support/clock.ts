import { afterTest } from "./scratch";

/** Moves the clock, which goes on ticking, until the test ends. */
export function travelTo(time: string) {
  const { now } = Date;
  const offset = Date.parse(time) - now();
  Date.now = () => now() + offset;
  afterTest(() => (Date.now = now));
}

export function moveToZone(zone: string) {
  const before = process.env.TZ;
  process.env.TZ = zone;
  afterTest(() => (before === undefined ? delete process.env.TZ : (process.env.TZ = before)));
}
