import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Chart } from "../../src/protocol/items";
import { t } from "../../src/support/l10n";
import { Disclosure } from "../controls/buttons";
import { consume } from "../controls/keys";
import { CHART_HEIGHT, chartGeometry } from "../model/chart-geometry";

const COLOURS = 7;

function ChartTable({ chart }: { chart: Chart }): VNode {
  return (
    <div class="table">
      <table aria-label={chart.title}>
        <thead>
          <tr>
            <td />
            {chart.series.map((name) => (
              <th scope="col" data-align="right">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {chart.bars.map(({ label, shown }) => (
            <tr>
              <th scope="row">{label}</th>
              {shown.map((value) => (
                <td data-align="right">{value}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** The legend gives the figures of one bar: the last, or the one chosen by the pointer or by ← and →. */
export function BarChart({ chart }: { chart: Chart }): VNode {
  const { title, series, bars, scale } = chart;
  const { slots, paths } = useMemo(() => chartGeometry(chart), [chart]);
  const [chosen, setChosen] = useState(Infinity);
  const [tableOpen, setTableOpen] = useState(false);
  const table = useMemo(() => <ChartTable chart={chart} />, [chart]);
  const index = Math.max(0, Math.min(chosen, bars.length - 1));
  const ends = [...new Set([bars[0], bars.at(-1)].map((bar) => bar?.label.split(" · ")[0]))];

  const onKeyDown = (event: KeyboardEvent): void => {
    const next = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: Infinity }[event.key];
    if (next === undefined) return;
    consume(event);
    setChosen(next);
  };
  return (
    <figure class="chart">
      <figcaption>{title}</figcaption>
      <div class="axes small">
        <div class="ticks muted" aria-hidden="true">
          {scale.ticks.map((tick) => (
            <span>{tick}</span>
          ))}
        </div>
        <div
          class="plot"
          role="img"
          aria-label={t("Bar chart: {0}. Its figures are in the table that follows.", title)}
          tabIndex={0}
          onKeyDown={onKeyDown}
          onPointerMove={(event) => setChosen(Math.floor((event.offsetX / event.currentTarget.clientWidth) * slots))}
        >
          <svg viewBox={`0 0 ${slots} ${CHART_HEIGHT}`} preserveAspectRatio="none">
            <rect class="chosen" x={index} width={1} height={CHART_HEIGHT} />
            {paths.map((path, colour) => (
              <path d={path} data-colour={colour % COLOURS} />
            ))}
          </svg>
        </div>
        <div class="ends muted" aria-hidden="true" style={{ minWidth: `${(100 * bars.length) / slots}%` }}>
          {ends.map((label) => (
            <span>{label}</span>
          ))}
        </div>
      </div>
      <p class="chosen-bar small">
        <span>{bars[index]?.label}</span> {bars[index]?.total}
      </p>
      <ul class="legend small">
        {series.map((name, colour) => (
          <li>
            <span class="swatch" data-colour={colour % COLOURS} />
            <span class="muted">{name}</span> {bars[index]?.shown[colour]}
          </li>
        ))}
      </ul>
      <Disclosure open={tableOpen} onToggle={setTableOpen}>
        <span class="small">{t("Show as a table")}</span>
      </Disclosure>
      {tableOpen && table}
    </figure>
  );
}
