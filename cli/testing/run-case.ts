import { defineFlow } from '../../shared/control/manifest/define-flows.ts';
import { explainCautions } from '../../shared/core/changes/cautions.ts';
import { OPERATION_FIELD, SYSTEM_FIELDS } from '../../shared/core/row.ts';
import { type FlowDefinition, isMirror, runnable } from '../../shared/spec/flow.ts';
import type { Manifest } from '../../shared/spec/manifest.ts';
import { UsageError } from '../errors.ts';
import type { LocalManifest } from '../input/manifest-file.ts';
import { formatTable } from '../output/table.ts';
import { type Arrival, arrivalText, otherArrivals } from './arrivals.ts';
import { caseRecords } from './case-records.ts';
import { differencesIn, differencesText, rowsOf } from './differences.ts';
import { MemoryTable } from './memory-table.ts';
import { namesIn } from './plain-rows.ts';
import type { Expectation, TestCase } from './schema.ts';
import { Trial } from './trial.ts';

export interface CaseResult {
  /** Why the test fails. It passes if there is none. */
  readonly failures: readonly string[];
  readonly notes: readonly string[];
  /** What it would have to expect in order to pass. */
  readonly found: Expectation;
}

export interface CaseOptions {
  /** Where the test's `input` is found from. */
  readonly folder: string;
  /** Its `expect` is about to be replaced, so it is not compared. */
  readonly isRecording?: boolean;
}

/** @throws UsageError if the test does not fit the manifest. */
export async function runCase(
  test: TestCase,
  { manifest, extensions }: LocalManifest,
  { folder, isRecording }: CaseOptions,
): Promise<CaseResult> {
  const definition = defineTested(test, manifest);
  const records = await caseRecords(test, definition, folder);
  const newTrial = (): Trial => new Trial(definition, test, extensions);
  const trial = await newTrial().feed(records);
  const columns = steadyColumns(trial, await newTrial().feed(records));
  const found = expectationOf(trial, columns, isMirror(definition.flow));
  // Parked rows are a fault of the Flow or of the test, and would be recorded as an empty table.
  const failures = isRecording
    ? outcomeFailures({ ...found, counts: {} }, trial)
    : failuresOf(test.expect, trial, definition);
  const notes = explainCautions([...trial.cautions]).map(({ reason }) => reason);
  if (!test.anyOrder || failures.length > 0) return { failures, notes, found };

  if (trial.hasPartialRows)
    notes.push(
      'It was not shuffled: some updates leave out unchanged values, and the platform keeps those in order.',
    );
  for (const arrival of otherArrivals(records, !trial.hasPartialRows)) {
    const failure = dependencyFailure(trial, await newTrial().feedAll(arrival.batches), columns, arrival);
    if (failure) return { failures: [failure], notes, found };
  }
  return { failures, notes, found };
}

function defineTested({ flow: name, keys }: TestCase, manifest: Manifest): FlowDefinition {
  const flows = manifest.flows.filter((own) => own.kind === 'default' || own.kind === 'view');
  const names = flows.map((own) => own.name);
  const flow = name === undefined && flows.length === 1 ? flows[0] : flows.find((own) => own.name === name);
  if (!flow)
    throw new UsageError(
      `Set "flow" to a Flow that has steps or a sink: ${names.join(', ') || 'the manifest has none'}.`,
    );
  if (flow.kind === 'view')
    return defineFlow(manifest, runnable({ ...flow, paused: false, startFrom: undefined }));
  const sink = isMirror(flow) && keys.length > 0 ? { ...flow.sink, keys } : flow.sink;
  return defineFlow(manifest, { ...flow, sink, paused: false });
}

/** For each table, its own columns without those that two equal runs fill differently, as `uuid()` does. */
function steadyColumns(trial: Trial, again: Trial): Map<string, string[]> {
  return new Map(
    [...trial.tables].map(([table, own]) => {
      const names = new Set(own.liveRows.flatMap((cells) => [...cells.keys()]));
      const textsOf = (one: MemoryTable | undefined, name: string): string =>
        JSON.stringify(one?.liveRows.map((cells) => cells.get(name)?.text));
      const tellsDeletes =
        own.keys.length === 0 &&
        own.liveRows.some((cells) => (cells.get(OPERATION_FIELD)?.text ?? 'i') !== 'i');
      const isOwn = (name: string): boolean =>
        !SYSTEM_FIELDS.includes(name) ||
        own.keys.includes(name) ||
        (name === OPERATION_FIELD && tellsDeletes);
      return [
        table,
        [...names].filter(
          (name) => isOwn(name) && textsOf(own, name) === textsOf(again.tables.get(table), name),
        ),
      ];
    }),
  );
}

function expectationOf(
  trial: Trial,
  columns: ReadonlyMap<string, string[]>,
  hasTables: boolean,
): Expectation {
  const tables = Object.fromEntries(
    [...trial.tables].map(([name, table]) => [name, rowsOf(table, columns.get(name) ?? [])]),
  );
  return {
    ...(hasTables ? { tables } : { rows: tables[''] ?? [] }),
    counts: Object.fromEntries(Object.entries(trial.counts).filter(([, count]) => count > 0)),
    ...(trial.unmatched > 0 && { unmatched: trial.unmatched }),
    ...(codesOf(trial).length > 0 && { deadLetters: codesOf(trial) }),
  };
}

function codesOf({ deadLetters, errorRows }: Trial): string[] {
  return [
    ...deadLetters.flatMap(({ code, rows }) => rows?.map(() => code) ?? code),
    ...errorRows.map(({ code }) => code),
  ].sort();
}

function failuresOf(wanted: Expectation | undefined, trial: Trial, { flow }: FlowDefinition): string[] {
  if (!wanted || Object.keys(wanted).length === 0)
    return ['It expects nothing. Give it an "expect", or write one with: wormhole test --record'];
  if (wanted.tables && !isMirror(flow))
    throw new UsageError('Only a mirror has "tables". List the rows under "rows".');
  const [only = '', another] = trial.tables.keys();
  if (wanted.rows && another !== undefined)
    throw new UsageError('The messages are of several tables. List the rows under "tables".');
  const tables = Object.entries({ ...(wanted.rows && { [only]: wanted.rows }), ...wanted.tables }).map(
    ([name, rows]) => [name.toLowerCase(), rows] as const,
  );
  // A mirror's table that is not listed has to be empty, or one that should be excluded could pass unseen.
  const unlisted = wanted.tables
    ? [...trial.tables.keys()].filter((name) => !tables.some(([own]) => own === name))
    : [];
  const ofRows = [...tables, ...unlisted.map((name) => [name, []] as const)].flatMap(([name, rows]) => {
    const table = trial.tables.get(name) ?? new MemoryTable();
    const columns = rows.length > 0 ? namesIn(rows) : [...(table.liveRows[0]?.keys() ?? [])];
    const differences = differencesIn(table, rows, columns);
    return differences.length > 0
      ? `${name ? `The rows of "${name}"` : 'The rows'} differ:\n${differencesText(differences)}`
      : [];
  });
  return [...outcomeFailures(wanted, trial), ...ofRows];
}

/** Unless the test says otherwise, no row may be a dead letter, be parked or miss the Flow. */
function outcomeFailures({ counts, unmatched = 0, deadLetters }: Expectation, trial: Trial): string[] {
  // Not every error row of a view is one source row's.
  const hasErrorRows = trial.errorRows.length > 0;
  const wanted = {
    parked: 0,
    ...(!hasErrorRows && { deadLettered: deadLetters?.length ?? 0 }),
    ...counts,
    unmatched,
  };
  const found: Record<string, number> = { ...trial.counts, unmatched: trial.unmatched };
  const rows = Object.entries(wanted).flatMap(([name, count]) =>
    count === found[name] ? [] : [[name, String(count), String(found[name])]],
  );
  if ((deadLetters || hasErrorRows) && deadLetters?.toSorted().join() !== codesOf(trial).join())
    rows.push(['deadLetters', deadLetters?.join(', ') ?? '', codesOf(trial).join(', ')]);
  if (rows.length === 0) return [];
  const faults = [
    ...trial.parked.flatMap(({ failures }) => failures),
    ...trial.deadLetters,
    ...trial.errorRows,
  ];
  const reasons = new Set(
    faults.map(({ code, reason, detail }) => `${code}: ${reason} ${detail?.split('\n')[0] ?? ''}`.trim()),
  );
  return [['The outcomes differ:', formatTable(['outcome', 'wanted', 'found'], rows), ...reasons].join('\n')];
}

function dependencyFailure(
  first: Trial,
  other: Trial,
  steady: ReadonlyMap<string, string[]>,
  arrival: Arrival,
): string | undefined {
  for (const [name, table] of first.tables) {
    const own = other.tables.get(name) ?? new MemoryTable();
    const columns =
      table.liveRows.length > 0 ? (steady.get(name) ?? []) : [...(own.liveRows[0]?.keys() ?? [])];
    const differences = differencesIn(own, rowsOf(table, columns), columns);
    if (differences.length === 0) continue;
    return [
      `The Flow depends on ${arrival.dependency}. In the batches ${arrivalText(arrival)}, ${name ? `the rows of "${name}"` : 'its rows'} are others:`,
      differencesText(differences, ['as given', 'in those batches']),
      'Look for an aggregate, a join or a window, which need kind: view, for two changes to a key with one ums_id_, or for neverUpdate. To allow it, set anyOrder: false.',
    ].join('\n');
  }
  return undefined;
}
