import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { events } from '../../examples/nexmark/generate.mjs';
import { groupBy } from '../../shared/core/collections.ts';

const manifest = parse(
  readFileSync(new URL('../../examples/nexmark/wormhole.yaml', import.meta.url), 'utf8'),
);

/** The example, with each table's columns and each Flow's query. */
export const NEXMARK = {
  manifest,
  columns: Object.fromEntries(
    manifest.sources.map(({ namespace, columns }) => [namespace.split('.')[3], columns]),
  ),
  queries: manifest.flows.map((flow) => ({ name: flow.name, sql: flow.sql ?? flow.steps[0].sql, flow })),
};

/** Long enough in time for several windows, and for sessions to end. */
export const smallAuction = () => [...events(2500, { stepMs: 30 })];

export function tablesOf(all) {
  const sentAt = (ms) => new Date(ms - (ms % 1000)).toISOString();
  return Object.fromEntries(
    [...groupBy(all, ({ table }) => table)].map(([table, own]) => [
      table,
      own.map(({ row, ms }) => ({ ...row, ums_ts_: sentAt(ms) })),
    ]),
  );
}
