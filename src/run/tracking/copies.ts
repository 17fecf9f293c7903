import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { withPath } from "../../support/errors";
import { t } from "../../support/l10n";
import { isAlive } from "../../support/processes";
import { ensureFolder } from "../../support/storage";

const PACK_NAME = /^(\d+)-[\da-f-]{36}\.pack$/;

/** Where some bytes lie in the pack. */
export interface Copy {
  offset: number;
  readonly length: number;
}

/**
 * The bytes of a project's files, end to end in one pack file. It loses its name as soon as it is open, so no command
 * can remove it, and the system frees it however this process ends.
 */
export class Copies {
  size = 0;
  private readonly handle: number;

  constructor(private readonly folder: string) {
    ensureFolder(folder);
    for (const name of fs.readdirSync(folder)) {
      const owner = PACK_NAME.exec(name)?.[1];
      if (owner && !isAlive(Number(owner))) fs.rmSync(path.join(folder, name), { force: true });
    }
    const file = path.join(folder, `${process.pid}-${randomUUID()}.pack`);
    this.handle = fs.openSync(file, "wx+", 0o600);
    fs.unlinkSync(file);
  }

  add(bytes: Buffer): Copy {
    const copy = { offset: this.size, length: bytes.length };
    try {
      fs.writeFileSync(this.handle, bytes);
    } catch (error) {
      throw withPath(error, this.folder);
    }
    this.size += bytes.length;
    return copy;
  }

  read({ offset, length }: Copy): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    if (fs.readSync(this.handle, bytes, 0, length, offset) === length) return bytes;
    throw new Error(t("A copy in {0} was cut short.", this.folder));
  }

  close(): void {
    fs.closeSync(this.handle);
  }
}
