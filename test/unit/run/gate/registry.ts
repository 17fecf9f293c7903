// A registry of every kind on loopback, with one package each, which wants a made-up token. Under a name, it is
// reached through a proxy of the test's own, to which every other name leads as well.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import path from "node:path";
import { Authority } from "../../../../src/run/gate/certificates";
import { scratchFolder, writeFiles } from "../../../support/scratch";
import { listen, proxyTo } from "../../../support/servers";

export const TOKEN = "made-up-0123456789";
const LOGINS = [TOKEN, `Bearer ${TOKEN}`, `Basic ${btoa(`me:${TOKEN}`)}`];
const digest = (kind, bytes, encoding = "hex") => createHash(kind).update(bytes).digest(encoding);

function archive(kind, files) {
  const folder = scratchFolder();
  writeFiles(folder, files);
  const zip = "import sys,zipfile\nwith zipfile.ZipFile('out','w') as z: [z.write(f) for f in sys.argv[1:]]";
  const [program, ...args] = kind === "zip" ? ["python3", "-c", zip] : ["tar", "czf", "out"];
  execFileSync(program, [...args, ...Object.keys(files)], { cwd: folder });
  return fs.readFileSync(path.join(folder, "out"));
}

const CONTENTS = {
  npm(files) {
    const manifest = { name: "left", version: "1.2.3", scripts: { postinstall: "touch ran" } };
    const file = archive("tar", { "package/package.json": JSON.stringify(manifest), "package/index.js": "" });
    const dist = { tarball: `${files}/left/-/left-1.2.3.tgz`, shasum: digest("sha1", file) };
    const versions = { "1.2.3": { ...manifest, dist, homepage: "https://author.test/" } };
    const page = { name: "left", "dist-tags": { latest: "1.2.3" }, versions, time: { "1.2.3": "2020-01-01" } };
    return { "/left": JSON.stringify(page), "/left/-/left-1.2.3.tgz": file };
  },
  python(files) {
    const info = "left-1.2.3.dist-info";
    const wheel = archive("zip", {
      "left.py": "",
      [`${info}/METADATA`]: "Metadata-Version: 2.1\nName: left\nVersion: 1.2.3\n",
      [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      [`${info}/RECORD`]: "",
    });
    const name = "left-1.2.3-py3-none-any.whl";
    const page = `<!DOCTYPE html><a href="${files}/f/${name}#sha256=${digest("sha256", wheel)}">${name}</a>`;
    return { "/simple/left/": page, "/simple/pip/": page, [`/f/${name}`]: wheel };
  },
  cargo(files) {
    const manifest = '[package]\nname="left"\nversion="1.2.3"\n';
    const crate = archive("tar", { "left-1.2.3/Cargo.toml": manifest, "left-1.2.3/src/lib.rs": "" });
    const entry = { name: "left", vers: "1.2.3", deps: [], features: {}, cksum: digest("sha256", crate) };
    return {
      "/config.json": JSON.stringify({ dl: `${files}/crates` }),
      "/le/ft/left": JSON.stringify(entry),
      "/crates/left/1.2.3/download": crate,
    };
  },
  go(files) {
    const at = "/example.test/left/@v/v1.2.3";
    return {
      [`${at}.info`]: '{"Version":"v1.2.3"}',
      [`${at}.mod`]: "module example.test/left\n",
      [`${at}.zip`]: new URL(`${files}/blob?signed`),
      "/blob": archive("zip", { "example.test/left@v1.2.3/left.go": "package left\n" }),
    };
  },
  maven() {
    const pom = `<project><modelVersion>4.0.0</modelVersion><groupId>t</groupId><artifactId>left</artifactId><version>1.2.3</version><packaging>pom</packaging></project>`;
    return { "/t/left/1.2.3/left-1.2.3.pom": pom, "/t/left/1.2.3/left-1.2.3.pom.sha1": digest("sha1", pom) };
  },
};

/** With `named`, the index is registry.test, and its files are on files.test, which wants no token. */
export async function serveRegistry(
  kind,
  { secure = true, named = true, isPublic = false, wantsCertificate = false } = {},
) {
  const requests: { method: string; url: string; authorization?: string }[] = [];
  const authority = new Authority();
  const serve = (request, response) => {
    const { method, headers } = request;
    requests.push({ method, url: `${headers.host}${request.url}`, authorization: headers.authorization });
    const content = contents[request.url.split("?")[0]];
    const isKnown = wantsCertificate && request.socket.getPeerCertificate().subjectaltname === "DNS:me.test";
    const isOpen = isPublic || isKnown || headers.host === "files.test" || LOGINS.includes(headers.authorization);
    if (!isOpen || !content) response.writeHead(isOpen ? 404 : 401).end();
    else if (content instanceof URL) response.writeHead(302, { location: content.href }).end();
    else response.setHeader("content-type", /^</.test(content) ? "text/html" : "application/json").end(content);
  };
  const identity = authority.issue(["registry.test", "files.test", "localhost", "127.0.0.1"]);
  const port = await listen(
    secure
      ? https.createServer({ ...identity, requestCert: wantsCertificate, rejectUnauthorized: false }, serve)
      : http.createServer(serve),
  );
  const host = named ? "registry.test" : `127.0.0.1:${port}`;
  const url = `${secure ? "https" : "http"}://${host}`;
  const files = url.replace("registry", "files");
  const contents = CONTENTS[kind](files);
  const caFile = path.join(scratchFolder(), "ca.pem");
  fs.writeFileSync(caFile, authority.certificate);
  const proxy = await proxyTo(port);
  return {
    ...{ url, host, port, files, requests, contents, proxy, caFile },
    withLogin: url.replace("://", `://me:${TOKEN}@`),
    npmrc: `registry=${url}/\n//${host}/:_authToken=${TOKEN}\n`,
    env: { HTTPS_PROXY: proxy.url, SSL_CERT_FILE: caFile },
  };
}
