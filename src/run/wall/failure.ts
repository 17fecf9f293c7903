import fs from "node:fs";
import os from "node:os";
import { t } from "../../support/l10n";
import type { RunnerProblem } from "../runner";

export interface Machine {
  platform: NodeJS.Platform;
  release: string;
  /** Undefined where there is no such file. */
  read(file: string): string | undefined;
}

export const THIS_MACHINE: Machine = {
  platform: process.platform,
  release: os.release(),
  read(file) {
    try {
      return fs.readFileSync(file, "utf8").trim();
    } catch {
      return undefined;
    }
  },
};

export function wrongSystem({ platform }: Machine): RunnerProblem | undefined {
  if (platform === "linux") return undefined;
  const mend =
    platform === "win32"
      ? t("Open the folder in WSL 2, which gives it: wsl --install")
      : t("Open the folder on a Linux host or in a Linux virtual machine.");
  return { kind: "system", cause: t("The sandbox needs Linux or macOS."), mend };
}

const INSTALLERS: readonly (readonly [family: RegExp, command: string])[] = [
  [/fedora|rhel|centos/, "dnf install"],
  [/arch/, "pacman -S"],
  [/suse/, "zypper install"],
  [/alpine/, "apk add"],
];

export function missingProgram(name: string, machine: Machine): RunnerProblem {
  const family = (machine.read("/etc/os-release") ?? "").match(/^ID(_LIKE)?=.*/gm)?.join(" ") ?? "";
  const installer = INSTALLERS.find(([pattern]) => pattern.test(family))?.[1] ?? "apt install";
  return {
    kind: "program",
    cause: t("The sandbox needs {0}, which was not found.", name),
    mend: t("Run: {0}", `sudo ${installer} ${name === "bwrap" ? "bubblewrap" : "util-linux"}`),
  };
}

const SWITCHES = [
  { name: "kernel.unprivileged_userns_clone", on: "1" },
  { name: "user.max_user_namespaces", on: "15000" },
];
/** Ubuntu's own, which lets bubblewrap through and nothing else. From 25.04 on it is in place. */
const PROFILE = "bwrap-userns-restrict";
const LOAD_PROFILE = `sudo apt install apparmor-profiles && sudo cp /usr/share/apparmor/extra-profiles/${PROFILE} /etc/apparmor.d && sudo apparmor_parser -r /etc/apparmor.d/${PROFILE}`;

export function isRestrictedByAppArmor(machine: Machine): boolean {
  return machine.read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") === "1";
}

/** Why a step failed, judged by the machine's settings. `said` is the failed program's own words. */
export function diagnose(step: "namespaces" | "overlay", said: string, machine: Machine): RunnerProblem {
  const [major = 0, minor = 0] = machine.release.split(".").map((part) => parseInt(part, 10));
  const isWsl = /microsoft/i.test(machine.release);
  if ((step === "overlay" || isWsl) && (major < 5 || (major === 5 && minor < 11))) {
    return {
      kind: "kernel",
      cause: t("The sandbox needs Linux 5.11 or later, and this is {0}.", machine.release),
      mend: isWsl ? t("Use WSL 2, and run in Windows: wsl --update") : t("Upgrade the kernel."),
    };
  }
  const detail = said.trim().split("\n")[0] ?? "";
  if (step === "overlay") {
    return {
      kind: "file-system",
      cause: t("The file system refused the sandbox's overlay: {0}", detail),
      mend: t("Keep the project and ~/.reasonix on a local disk such as ext4, XFS or Btrfs; in Docker, on a volume."),
    };
  }
  const off = SWITCHES.find(({ name }) => machine.read(`/proc/sys/${name.replace(".", "/")}`) === "0");
  if (off) {
    const mend = `echo ${off.name}=${off.on} | sudo tee -a /etc/sysctl.d/60-user-namespaces.conf && sudo sysctl --system`;
    return {
      kind: "sysctl",
      cause: t("User namespaces, which the sandbox needs, are switched off."),
      mend: t("Run: {0}", mend),
    };
  }
  if (["/.dockerenv", "/run/.containerenv"].some((file) => machine.read(file) !== undefined)) {
    const options = ["seccomp", "apparmor", "systempaths"].map((name) => `--security-opt ${name}=unconfined`);
    return {
      kind: "container",
      cause: t("This container refuses what the sandbox needs: {0}", detail),
      mend: t("Start the container with: {0}", options.join(" ")),
    };
  }
  if (!isRestrictedByAppArmor(machine)) return unknownProblem(detail);
  const cause = t("AppArmor refuses the user namespaces that the sandbox needs.");
  return { kind: "apparmor", cause, mend: t("Run: {0}", LOAD_PROFILE) };
}

export function unknownProblem(detail: string): RunnerProblem {
  return {
    kind: "unknown",
    cause: t("The sandbox could not be set up: {0}", detail),
    mend: t("Mend that and try again, or switch the sandbox off."),
  };
}
