// A change to thousands of files is too much to hold, and the files themselves may change before it is done with. So
// their bytes wait in a file without a name, and are read back at each use. It lasts as long as anything that reads it.
import fs from "node:fs";
import { promisify } from "node:util";
import { closeWith, openNameless, type Bytes } from "./bytes";
import { t } from "./l10n";

const HELD_BYTES = 8 * 2 ** 20;
/** More is written beside this thread, and held until then. */
const WRITTEN_AT_ONCE = 2 ** 20;

const write = promisify(fs.write);

type Reader = () => Buffer;

/** What is in one spool is not copied to another. */
const readers = new WeakMap<Buffer, Reader>();

/** One for each piece of work. Its first few megabytes stay in memory, and so does what the disk has no room for. */
export class Spool {
  /** Who sets aside one large file after another waits for this, or they would all be held. */
  written = Promise.resolve();
  private held = 0;
  private end = 0;
  private handle: number | undefined;

  /** Undefined where they stay in memory. */
  readerOf(bytes: Bytes): Reader | undefined {
    if (!Buffer.isBuffer(bytes)) return undefined;
    if (readers.has(bytes) || (this.held += bytes.length) <= HELD_BYTES) return readers.get(bytes);
    const [at, { length }] = [this.end, bytes];
    let unwritten: Buffer | undefined;
    try {
      this.handle ??= closeWith(this, openNameless());
      if (length > WRITTEN_AT_ONCE) {
        unwritten = bytes;
        this.written = write(this.handle, bytes, 0, length, at).then(
          ({ bytesWritten }) => void (bytesWritten === length && (unwritten = undefined)),
          () => {},
        );
      } else if (fs.writeSync(this.handle, bytes, 0, length, at) < length) return undefined;
    } catch {
      return undefined;
    }
    this.end += length;
    const reader = (): Buffer => {
      if (unwritten) return unwritten;
      const read = Buffer.allocUnsafeSlow(length);
      if (fs.readSync(this.handle ?? -1, read, 0, length, at) < length)
        throw new Error(t("A large file, or its stored copy, is no longer as it was."));
      readers.set(read, reader);
      return read;
    };
    readers.set(bytes, reader);
    return reader;
  }

  /** Takes a value's `bytes` out of memory, and returns the value. To spread it is to read them. */
  aside<Value extends object | undefined>(value: Value): Value {
    const get = value && "bytes" in value && this.readerOf(value.bytes as Bytes);
    // In place: V8 takes such values for long-lived, so one that was dropped would keep its bytes for long.
    return get ? Object.defineProperty(value, "bytes", { get }) : value;
  }
}
