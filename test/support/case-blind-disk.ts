import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { afterTest, scratchFolder } from "./scratch";

const run = (program, ...args) => execFileSync(program, args, { encoding: "utf8", stdio: "pipe" }).trim();

/** Makes `folder` ignore case: it is so already on most Windows and macOS disks, and else gets an exFAT image. */
export function ignoreCaseIn(test: Mocha.Context, folder: string) {
  fs.mkdirSync(folder, { recursive: true });
  if (fs.existsSync(path.join(path.dirname(folder), path.basename(folder).toUpperCase()))) return;
  try {
    const image = path.join(scratchFolder({ image: "" }), "image");
    fs.truncateSync(image, 8 << 20);
    run("mkfs.exfat", image);
    const device = run("losetup", "--find", "--show", image);
    afterTest(() => run("losetup", "--detach", device));
    run("mount.exfat-fuse", device, folder);
    afterTest(() => run("umount", "--lazy", folder));
  } catch (error) {
    console.log(
      `Skipped: a disk that ignores case needs root, exfat-fuse and exfatprogs. ${error.message.split("\n")[0]}`,
    );
    test.skip();
  }
}
