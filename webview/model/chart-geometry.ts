import type { Chart } from "../../src/protocol/items";

export const CHART_HEIGHT = 100;
/** A chart with few bars keeps them slim. */
const MIN_SLOTS = 7;

export interface ChartGeometry {
  /** The width, at one unit a bar. */
  slots: number;
  /** One SVG path for each series, so that hundreds of bars stay a handful of nodes. */
  paths: string[];
}

export function chartGeometry({ series, bars, scale }: Chart): ChartGeometry {
  const stacks = bars.map(({ values }) => series.map((_, index) => Math.max(values[index] || 0, 0)));
  const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
  const scaled = (value: number): number => Number(((value / scale.top) * CHART_HEIGHT).toFixed(2));
  const width = bars.length > 80 ? 1 : 0.8;
  const paths = series.map((_, index) =>
    stacks
      .map((stack, bar) => {
        const value = stack[index];
        if (!value) return "";
        const base = CHART_HEIGHT - scaled(sum(stack.slice(0, index)));
        return `M${bar + (width < 1 ? 0.1 : 0)} ${base}v${-scaled(value)}h${width}V${base}z`;
      })
      .join(""),
  );
  return { slots: Math.max(bars.length, MIN_SLOTS), paths };
}
