import os from "node:os";
import { writeFiles } from "../../../support/scratch";
import { project } from "../tree/support";

/** A sandbox with a gate, whose policy the test can change, in a home that has `homeFiles`. */
export function gated(files = {}, homeFiles = {}, env = {}) {
  const user = { downloads: true, services: [], trusted: new Map(), answer: true, asked: [], downloaded: [] };
  const gate = {
    allowsDownloads: () => user.downloads,
    services: () => user.services,
    trusts: (origin) => user.trusted.get(origin),
    async askToTrust(origin) {
      if (user.trusted.has(origin)) return user.trusted.get(origin);
      user.asked.push(origin);
      return user.trusted.set(origin, user.answer).get(origin);
    },
    proxies: () => user.proxies,
    onDownload: (name) => user.downloaded.push(name),
  };
  const p = project(files, () => ({ gate }));
  const rustup = process.env.RUSTUP_HOME ?? `${os.userInfo().homedir}/.rustup`;
  Object.assign(p.env, { RUSTUP_HOME: rustup, npm_config_update_notifier: "false", ...env });
  writeFiles(p.home, homeFiles);
  return { ...p, user };
}
