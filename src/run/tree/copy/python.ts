// An editable install outside the project cannot be mended, being the user's own. So each Python starts with a hook
// that turns it to the copy, and reports at its end whether any of the original was loaded all the same.
import fs from "node:fs";
import path from "node:path";
import { mirrored, namesIn, textOf } from "../../files";
import type { Relocation } from "./relocation";

const EDITABLE = /\.(pth|egg-link)$|^_.*(editable|loader).*\.py$/;
export const REPORT_VARIABLE = "REASONIX_PAIR_REPORT";

const HOOK = `
import atexit, os, sys

def moved(name):
    for original, copy in FOLDERS:
        if os.path.normcase(name + os.sep).startswith(os.path.normcase(original + os.sep)):
            return copy + name[len(original):]
    return name

def report(text, to=os.environ.get("${REPORT_VARIABLE}")):
    try:
        with open(to, "a") as file:
            file.write(text)
    except Exception:
        pass

def check():
    for module in list(sys.modules.values()):
        try:
            name = object.__getattribute__(module, "__dict__")["__file__"]
            if moved(name) != name:
                return report(name + "\\n")
        except Exception:
            pass

sys.path[:] = [moved(name) for name in sys.path if name != os.path.dirname(__file__)]
# Python has passed over the folders that a wall keeps from it.
for site in [name for name in sys.path if name.endswith("-packages") and os.path.isdir(name)]:
    for name in [name for name in os.listdir(site) if name.endswith(".pth")]:
        with open(os.path.join(site, name), "rb") as file:
            lines = file.read().decode("utf-8", "replace").splitlines()
        sys.path += [moved(line) for line in lines if moved(line) != line and moved(line) not in sys.path]
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__"):
        mapping, spaces = getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})
        mapping.update([(key, moved(value)) for key, value in mapping.items()])
        spaces.update([(key, [moved(it) for it in value]) for key, value in spaces.items()])
report("")
atexit.register(check)

own = sys.modules.pop(__name__)
try:
    import sitecustomize
except ImportError:
    sys.modules[__name__] = own
`;

/** `folder` then belongs on PYTHONPATH. */
export function writePythonHook(folder: string, { files, folders }: Relocation): void {
  const pairs = folders.map((it) => [path.resolve(it), path.resolve(mirrored(files, it))]);
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(path.join(folder, "sitecustomize.py"), `# coding: utf-8\nFOLDERS = ${JSON.stringify(pairs)}${HOOK}`);
}

/** Where packages are installed, for each Python in one of these folders of programs. */
export function packageFolders(programs: readonly string[]): string[] {
  const prefixes = new Set(
    programs.flatMap((folder) => (process.platform === "win32" ? [folder] : []).concat(path.dirname(folder))),
  );
  const libraries = [...prefixes].flatMap((prefix) => {
    const lib = path.join(prefix, "lib");
    return [lib, ...namesIn(lib).flatMap((name) => (name.startsWith("python") ? path.join(lib, name) : []))];
  });
  return libraries.flatMap((library) => ["site-packages", "dist-packages"].map((name) => path.join(library, name)));
}

/** The files by which their installs point at a folder. */
export function editableInstalls(programs: readonly string[]): string[] {
  return packageFolders(programs).flatMap((site) =>
    namesIn(site).flatMap((name) => (EDITABLE.test(name) ? path.join(site, name) : [])),
  );
}

/** `pip install -e .` in the copy would leave the user's own Python importing from there for good. */
export function pointBack(file: string, relocation: Relocation): void {
  const text = textOf(file);
  if (relocation.outward(text) !== text) fs.writeFileSync(file, relocation.outward(text));
}
