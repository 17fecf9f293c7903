// JSON of many megabytes, such as a change to thousands of files, without holding the thread for all of it.
import { paced } from "./pace";
import type { Steps } from "./steps";

const ITEMS_AT_ONCE = 200;
const madeAhead = new Map<unknown, Buffer[]>();

function* piecesOf(value: unknown): Generator<string | Buffer> {
  const known = madeAhead.get(value);
  if (known) yield* known;
  else if (Array.isArray(value) && value.length > ITEMS_AT_ONCE) {
    for (let at = 0; at < value.length; at += ITEMS_AT_ONCE)
      yield (at ? "," : "[") + JSON.stringify(value.slice(at, at + ITEMS_AT_ONCE)).slice(1, -1);
    yield "]";
  } else if (value && Object.getPrototypeOf(value) === Object.prototype) {
    yield "{";
    const fields = Object.entries(value).filter(([, field]) => field !== undefined);
    for (const [index, [key, field]] of fields.entries()) {
      yield `${index ? "," : ""}${JSON.stringify(key)}:`;
      yield* piecesOf(field);
    }
    yield "}";
  } else yield JSON.stringify(value);
}

/** The bytes of `JSON.stringify` in pieces, for plain data. */
export function* jsonInSteps(value: unknown): Steps<Buffer[]> {
  const pieces: Buffer[] = [];
  for (const piece of piecesOf(value)) {
    pieces.push(typeof piece === "string" ? Buffer.from(piece) : piece);
    yield;
  }
  return pieces;
}

export function jsonAtOnce(value: unknown): (string | Buffer)[] {
  return madeAhead.size > 0 ? [...piecesOf(value)] : [JSON.stringify(value)];
}

/** Spares those two this value during `work`, in which it must not change. */
export async function withJsonAhead<Result>(value: object, work: () => Result | Promise<Result>): Promise<Result> {
  madeAhead.set(value, await paced(jsonInSteps(value)));
  try {
    return await work();
  } finally {
    madeAhead.delete(value);
  }
}
