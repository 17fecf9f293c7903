// The model edits a text of which it has seen only the masked form.
import { editText, type Edit, type Edited } from "../edits/text-edits";
import type { Secrets } from "../workspace/secrets/secrets";

/** As `editText`, with each secret put back where its mask stands. */
export function editMasked(
  secrets: Secrets,
  original: string,
  edits: readonly Edit[],
  name: string,
  onRefusal?: (error: unknown, index: number) => void,
): Edited {
  const unmask = secrets.unmasker(original);
  const meant = edits.map((edit) => ({ ...edit, search: unmask(edit.search), replace: unmask(edit.replace) }));
  const refusals = new Map<number, unknown>();
  const edited = editText(original, meant, name, (error, index) => refusals.set(index, error));
  // A miss quotes pieces of lines, in which no mask would know a secret. So it is explained on the masked text.
  const masked = refusals.size > 0 ? secrets.mask(secrets.maskWritten(original)) : original;
  if (masked !== original)
    editText(masked, edits, name, (error, index) => refusals.has(index) && refusals.set(index, error));
  for (const [index, error] of refusals) {
    if (!onRefusal) throw error;
    onRefusal(error, index);
  }
  return edited;
}
