import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { FileChoice } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { useBox } from "../controls/box";
import { Caution } from "../controls/caution";
import { useDrawn } from "../controls/drawn";
import { splitPath } from "../model/format";

interface Props {
  files: FileChoice;
  chosen: ReadonlySet<string>;
  onChange(chosen: ReadonlySet<string>): void;
}

/** What was unticked stays so, past a reload. A tick on a file that raised a concern has to be given again. */
export function useChosenFiles(files: FileChoice | undefined): [ReadonlySet<string>, Props["onChange"]] {
  const box = useBox(files?.keptAs ?? "");
  const rows = files?.rows ?? [];
  const [chosen, setChosen] = useState<ReadonlySet<string>>(() => {
    const unticked = new Set(box.text?.split("\0"));
    return new Set(rows.flatMap(({ id, chosen, required }) => (required || (chosen && !unticked.has(id)) ? id : [])));
  });
  const change = (next: ReadonlySet<string>): void => {
    setChosen(next);
    box.write(rows.map(({ id }) => (next.has(id) ? "" : `${id}\0`)).join("") || undefined);
  };
  return [chosen, change];
}

/** The name leads, since a narrow sidebar has little room for the folder. */
function FileName({ path }: { path: string }): VNode {
  const { name, folder } = splitPath(path);
  return (
    <span class="file-name">
      {name} <span class="muted small">{folder}</span>
    </span>
  );
}

export function FileChoices({ files: { rows, sets }, chosen, onChange }: Props): VNode {
  const toggle = (id: string): void =>
    onChange(new Set(chosen.has(id) ? [...chosen].filter((other) => other !== id) : [...chosen, id]));
  const all = chosen.size === rows.length;
  const toggleAll = (): void => onChange(new Set(rows.flatMap(({ id, required }) => (required || !all ? id : []))));
  // Those that need a look come first, so that a long list does not hide them.
  const list = useDrawn(
    () =>
      rows
        .toSorted((a, b) => Number(!a.warning) - Number(!b.warning))
        .map(({ id, label, letter, note, warning, required }) => (
          <li key={id}>
            <label title={label}>
              <input type="checkbox" checked={chosen.has(id)} disabled={required} onChange={() => toggle(id)} />
              <span class="about">
                <FileName path={label} /> {note && <span class="muted small">{`(${note})`}</span>}
                {warning && <Caution text={warning} small />}
              </span>
              <span class="muted small">{letter}</span>
            </label>
          </li>
        )),
    [chosen],
  );
  return (
    <div class="file-choices">
      <div class="file-sets">
        <label>
          <input type="checkbox" checked={all} indeterminate={!all && chosen.size > 0} onChange={toggleAll} />
          {t("{0} of {1}", chosen.size, rows.length)}
        </label>
        {sets.map(({ label, ids }) => (
          <button type="button" class="text-link" onClick={() => onChange(new Set(ids))}>
            {label}
          </button>
        ))}
      </div>
      <ul class="scroll" aria-label={t("Files")}>
        {list}
      </ul>
    </div>
  );
}
