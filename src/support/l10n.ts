export type Translations = Readonly<Record<string, string>>;

let translations: Translations = {};

/** The editor passes `vscode.l10n.bundle`, so host, panel and CLI share one set of strings. */
export function useTranslations(bundle: Translations | undefined): void {
  translations = bundle ?? {};
}

/** For a process that we start. */
export function translationsInUse(): Translations {
  return translations;
}

/** Translates text for the user. `message` is a literal with `{0}` slots, so that a test can find it. */
export function t(message: string, ...values: readonly (string | number)[]): string {
  const template = Object.hasOwn(translations, message) ? (translations[message] ?? message) : message;
  return template.replace(/\{(\d+)\}/g, (slot, index: string) => String(values[Number(index)] ?? slot));
}
