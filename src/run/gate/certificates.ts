// The gate's own authority, which only commands trust and which lasts as long as its tree is open. It must exist before
// the first command, so these are P-256 certificates, made in a millisecond: the libraries take RSA, or a newer Node.
import { createHash, generateKeyPairSync, randomBytes, sign, X509Certificate, type KeyObject } from "node:crypto";
import net from "node:net";
import tls from "node:tls";
import { realPathIfPresent, textOf } from "../files";

const DAY_MS = 86_400_000;
const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];
export const BUNDLE_VARIABLES = ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"];

const hex = (digits: string): Buffer => Buffer.from(digits, "hex");
const sized = (value: number, bytes: number): Buffer => hex(value.toString(16).padStart(bytes * 2, "0"));

function der(tag: number, ...parts: (Buffer | string)[]): Buffer {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const width = body.length < 256 ? 1 : 2;
  return Buffer.concat([Buffer.of(tag, ...(body.length < 128 ? [] : [128 + width])), sized(body.length, width), body]);
}

const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const oid = (digits: string): Buffer => der(6, hex(digits));
const TRUE = der(1, hex("ff"));
const ECDSA_WITH_SHA256 = sequence(oid("2a8648ce3d040302"));
const nameOf = (common: string): Buffer => sequence(der(0x31, sequence(oid("550403"), der(0x0c, common))));
const inDays = (days: number): Buffer =>
  der(0x17, new Date(Date.now() + days * DAY_MS).toISOString().replace(/^\d\d|[-:T]|\.\d+/g, ""));
const newKeys = (): { publicKey: KeyObject; privateKey: KeyObject } =>
  generateKeyPairSync("ec", { namedCurve: "P-256" });

export class Authority {
  private readonly keys = newKeys();
  private readonly id = randomBytes(20);
  private readonly name = nameOf(`Reasonix Pair sandbox ${this.id.toString("hex", 0, 4)}`);
  readonly certificate = this.signed(this.name, this.keys.publicKey, {
    basicConstraints: sequence(oid("551d13"), TRUE, der(4, sequence(TRUE))),
    keyUsage: sequence(oid("551d0f"), TRUE, der(4, der(3, hex("0106")))),
    subjectKey: sequence(oid("551d0e"), der(4, der(4, this.id))),
  });

  /** For these names and IPv4 addresses. */
  issue(hosts: readonly string[]): { key: string; cert: string } {
    const { publicKey, privateKey } = newKeys();
    const names = hosts.map((it) =>
      net.isIPv4(it) ? der(0x87, Buffer.from(it.split(".").map(Number))) : der(0x82, it),
    );
    const cert = this.signed(nameOf("Reasonix Pair gate"), publicKey, {
      names: sequence(oid("551d11"), der(4, sequence(...names))),
      forServers: sequence(oid("551d25"), der(4, sequence(oid("2b06010505070301")))),
      authorityKey: sequence(oid("551d23"), der(4, sequence(der(0x80, this.id)))),
    });
    return { key: String(privateKey.export({ type: "pkcs8", format: "pem" })), cert };
  }

  private signed(subject: Buffer, key: KeyObject, extensions: Record<string, Buffer>): string {
    const body = sequence(
      ...[der(0xa0, der(2, hex("02"))), der(2, hex("01"), randomBytes(15)), ECDSA_WITH_SHA256, this.name],
      ...[sequence(inDays(-1), inDays(365)), subject, key.export({ type: "spki", format: "der" })],
      der(0xa3, sequence(...Object.values(extensions))),
    );
    const signature = der(3, hex("00"), sign("sha256", body, this.keys.privateKey));
    return new X509Certificate(sequence(body, ECDSA_WITH_SHA256, signature)).toString();
  }
}

/** The authorities that the user trusts: the system's, those that the usual variables name, and those in `files`. */
export function trustedBy(env: NodeJS.ProcessEnv, ...files: (string | undefined)[]): string[] {
  const read = (names: (string | undefined)[]): string[] =>
    [...new Set(names.flatMap((name) => (name && realPathIfPresent(name)) || []))].flatMap(
      (file) => textOf(file).match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [],
    );
  const system = read(SYSTEM_BUNDLES);
  const own = read([...BUNDLE_VARIABLES.map((name) => env[name]), ...files]);
  return [...new Set([...(system.length > 0 ? system : tls.rootCertificates), ...own])];
}

/** In Java's JKS format, with the usual password. */
export function javaTrustStore(certificates: readonly string[]): Buffer {
  const text = (value: string): Buffer[] => [sized(value.length, 2), Buffer.from(value)];
  const entries = certificates.flatMap((pem, index) => {
    const bytes = Buffer.from(pem.replace(/-----.*?-----/g, ""), "base64");
    return [sized(2, 4), ...text(`c${index}`), sized(0, 8), ...text("X.509"), sized(bytes.length, 4), bytes];
  });
  const body = Buffer.concat([hex("feedfeed00000002"), sized(certificates.length, 4), ...entries]);
  const salt = [Buffer.from("changeit", "utf16le").swap16(), Buffer.from("Mighty Aphrodite")];
  const digest = createHash("sha1").update(Buffer.concat([...salt, body]));
  return Buffer.concat([body, digest.digest()]);
}
