// Gives root up once the tests are loaded, since the checkout and Node may lie where only root can read.
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const NOBODY = 65534;

exports.mochaHooks = {
  beforeAll() {
    const bin = fs.mkdtempSync(path.join(os.tmpdir(), "pair-bin-"));
    const folders = process.env.PATH.split(":");
    const bwrap = folders.map((folder) => path.join(folder, "bwrap")).find((file) => fs.existsSync(file));
    const isPublic = (file) => file === "/" || (fs.statSync(file).mode & 1 && isPublic(path.dirname(file)));
    const reachable = (file) => {
      if (isPublic(file)) return file;
      fs.copyFileSync(file, path.join(bin, path.basename(file)));
      return path.join(bin, path.basename(file));
    };
    process.execPath = reachable(process.execPath);
    const open = folders.filter((folder) => path.isAbsolute(folder) && fs.existsSync(folder) && isPublic(folder));
    process.env.PATH = [path.dirname(reachable(bwrap)), ...open].join(":");
    fs.chownSync(bin, NOBODY, NOBODY);
    process.once("exit", () => fs.rmSync(bin, { recursive: true }));
    process.setgroups([]);
    process.setgid(NOBODY);
    process.setuid(NOBODY);
  },
};
