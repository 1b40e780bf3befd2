import { formatTable } from '../../cli/output/table.ts';

const HEADINGS = {
  seconds: 'seconds',
  cpuSeconds: 'CPU-seconds',
  peakMb: 'peak MB',
  stateMb: 'state MB',
  medianMs: 'median ms',
  p99Ms: '99th percentile ms',
};

export const isMet = ({ value, atLeast = 0, atMost = Number.POSITIVE_INFINITY }) =>
  value >= atLeast && value <= atMost;

export const timeRatio = (figures, own, other, atMost) => ({
  name: `Time of ${own} against ${other}`,
  value: figures[own].seconds / figures[other].seconds,
  atMost,
});

export function reportOf(name, { figures, ratios = [] }) {
  const contenders = Object.entries(figures);
  const shown = Object.keys(HEADINGS).filter((figure) => contenders.some(([, own]) => figure in own));
  const rows = contenders.map(([contender, own]) => [
    contender,
    ...shown.map((figure) => own[figure]?.toFixed(figure === 'peakMb' ? 0 : 2) ?? ''),
  ]);
  const table = formatTable([name, ...shown.map((figure) => HEADINGS[figure])], rows);
  return [table, ...ratios.map(verdictOn), ''].join('\n');
}

function verdictOn(ratio) {
  const bound = ratio.atLeast ? `at least ${ratio.atLeast}` : `at most ${ratio.atMost}`;
  return `${ratio.name}: ${ratio.value.toPrecision(3)} (target ${bound}: ${isMet(ratio) ? 'met' : 'MISSED'})`;
}
