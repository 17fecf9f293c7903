// What a registry's addresses and pages say. Only the fields that the registry itself writes count as links: a
// package's author can put any address in its description.

/** Which kind of index it is, if its pages link to files. */
export type IndexKind = "npm" | "python" | "cargo";

type Page = {
  versions?: Record<string, { dist?: { tarball?: unknown } }>;
  files?: { url?: unknown }[];
  dl?: unknown;
};

/** The origins from which an index's page offers files. */
export function fileOrigins(kind: IndexKind, url: string, text: string): string[] {
  return [...new Set(linksIn(kind, text).flatMap((link) => webUrl(link, url)?.origin ?? []))];
}

export function webUrl(text: unknown, base?: string): URL | undefined {
  const url = typeof text === "string" ? URL.parse(text, base) : undefined;
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

function linksIn(kind: IndexKind, text: string): unknown[] {
  try {
    const { versions = {}, files = [], dl } = JSON.parse(text) as Page;
    if (kind === "npm") return Object.values(versions).map(({ dist }) => dist?.tarball);
    return kind === "python" ? files.map(({ url }) => url) : [dl];
  } catch {
    const anchors = kind === "python" ? [...text.matchAll(/<a\s[^<>]*?href=["']?([^"'\s<>]+)/gi)] : [];
    return anchors.map(([, link]) => link);
  }
}

const PACKAGE_FILES = [
  /\/((?:@[^/]+\/)?[^/]+)\/-\/(?:@[^/]+\/)?[^/]+?-(\d+\.\d+\.\d[^/]*)\.tgz$/,
  /\/([^/-]+)-(\d[^/-]*)-[^/]+\.whl$/,
  /\/([^/]+)\/(\d[^/]*)\/(?:download|\1-\2\.jar)$/,
  /\/([^/]+\.[^/]+\/.+|[^/]+)\/@v\/(v[^/]+)\.zip$/,
  /\/([^/]+?)-(\d[^/]*)\.(?:tar\.gz|tgz|zip|crate)$/,
];

/** The package, as `name version`, whose file this is. */
export function packageAt({ pathname }: URL): string | undefined {
  const path = pathname.slice(-500).replace(/%2f/gi, "/").replace(/%40/g, "@");
  return PACKAGE_FILES.map((pattern) => pattern.exec(path)?.slice(1).join(" ")).find(Boolean);
}
