import { at, groupBy } from '../../core/collections.ts';
import { asOutage } from '../../core/errors.ts';
import { identityOf } from '../../core/record.ts';
import { ACTIVE_FIELD, ID_FIELD, pick } from '../../core/row.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import { lineageOf } from '../../engine/lineage.ts';
import { judged } from '../../engine/origin/look.ts';
import type { FlowChange } from '../../engine/output.ts';
import type { PipelinePorts } from '../../engine/run-batch.ts';
import { cutoffOf, lastSnapshot } from '../../engine/write/snapshots.ts';
import { compareWithSink } from '../../engine/write/use-sink.ts';
import { hasParts } from '../../spec/flow.ts';
import { type Comparison, isOlder, whyUnwritable } from '../../stores/sink.ts';
import { compileToLookAt, type RowAt, type RowResult, resultsOf } from './results.ts';
import { addressedTo, type Sought, type Writer } from './sought.ts';
import type { FlowStory, Held, TracedResult } from './story.ts';
import { cellsOf, type Entry, shortened } from './trace-history.ts';
import { type InOrigin, unknown } from './trace-origin.ts';
import { isRight, type Remover, type Standing, verdictOn } from './trace-verdict.ts';

interface Evidence {
  readonly sought: Sought;
  readonly history: readonly Entry[];
  readonly origin: InOrigin;
  readonly hasRange: boolean;
}

const MAX_SINK_ROWS = 50;

/** What each Flow makes of the key's changes, and what its sink has. */
export async function flowStories(evidence: Evidence, ports: PipelinePorts): Promise<FlowStory[]> {
  const writers = evidence.sought.scope.writers.filter(
    ({ definition }) => definition.flow.kind !== 'routing',
  );
  return (await Promise.all(writers.map((writer) => flowStory(writer, evidence, ports)))).flatMap(
    (story) => story ?? [],
  );
}

/** Undefined for a mirror that leaves the table out. */
async function flowStory(
  { name, definition }: Writer,
  evidence: Evidence,
  ports: PipelinePorts,
): Promise<FlowStory | undefined> {
  const { sought, history, origin } = evidence;
  const whole = compileToLookAt(definition);
  const made = (rows: readonly RowAt[]): Promise<RowResult[]> =>
    resultsOf(
      whole,
      rows.map(({ record, row }) => ({ record: addressedTo(definition, record), row })),
      ports,
    );
  const results = new Map((await resultsOf(whole, history, ports)).map((own) => [placeOf(own), own]));
  const [ofOrigin, ofProbe] = [await made(origin.rows), await made(sought.probe())];
  const all = [
    ...ofOrigin,
    ...history.flatMap((entry) => results.get(placeOf(entry)) ?? []).reverse(),
    ...ofProbe,
  ];
  const flow = (all.find((own) => own.flow.definition.part) ?? all[0])?.flow ?? whole;
  if (hasParts(definition.flow) && !flow.definition.part) return undefined;

  const sink = new SinkRows(flow, ports);
  const ofSample = sought.form ? await resultsOf(whole, [{ record: sought.form.sample, row: 0 }], ports) : [];
  const template = [...all, ...ofSample]
    .flatMap(({ changes }) => changes)
    .find(({ shape }) => !shape.keyOnly);
  const held = await sink.read(
    all
      .flatMap(({ changes, rejections }) => [...changes, ...rejections])
      .map((own) => widened(own, template)),
  );
  const traced = history.map((entry) =>
    tracedResult(entry, results.get(placeOf(entry)), [flow.definition.flow.name, name]),
  );
  const lastIndex = traced.findLastIndex(({ outcome }) => outcome !== 'skipped');
  const lastEntry = history[lastIndex];
  const last = lastEntry && effectOf(lastEntry, results);
  const verdict = verdictOn({
    ...evidence,
    flow: definition.flow,
    sink: held,
    origin: origin.held,
    last: traced[lastIndex],
    removedBy: lastEntry && (await removerOf(lastEntry, flow, ports)),
    waiting: traced.findLast(({ setAside }) => setAside)?.setAside,
    ofBackup: last && (await sink.standingTo(last)),
    ofOrigin: ofOrigin[0] && (await sink.standingTo(ofOrigin[0])),
    hasBackup: sought.scope.hasBackup,
  });
  const namespace = (flow.stateSink ? definition : flow.definition).flow.sink.namespace;
  return {
    flow: name,
    table: flow.definition.part?.table,
    namespace,
    results: traced,
    isView: flow.stateSink ? true : undefined,
    sink: held,
    ...verdict,
  };
}

/** A TRUNCATE deletes whatever the key's other changes have made. */
function effectOf(entry: Entry, results: ReadonlyMap<string, RowResult>): RowResult | undefined {
  const [own, { truncate }] = [results.get(placeOf(entry)), entry];
  if (!own || !truncate) return own;
  const made = [...results.values()].flatMap(({ changes }) => changes);
  return {
    ...own,
    changes: made.map((change) => ({ ...change, operation: 'd', version: truncate.version })),
  };
}

/** What has deleted the row without a message of its own. */
async function removerOf(
  { truncate, change: { time, version, operation } }: Entry,
  flow: CompiledFlow,
  { table }: PipelinePorts,
): Promise<Remover | undefined> {
  if (truncate) return 'truncate';
  if (flow.definition.flow.onSnapshot !== 'replace' || operation === 'd' || !time) return undefined;
  const snapshot = await lastSnapshot(flow.definition, table);
  if (!snapshot?.isWhole) return undefined;
  return isOlder(BigInt(version ?? 0), time, cutoffOf(snapshot, flow)) ? 'snapshot' : undefined;
}

/** A store gives the columns that it is asked for, so a bare key borrows the others from a whole row. */
function widened(change: FlowChange, template: FlowChange | undefined): FlowChange {
  if (!change.shape.keyOnly || !template) return change;
  const [own, { keys }] = [pick(change.values, change.shape.keys), template.shape];
  const values = template.values.map((value, index) =>
    keys.includes(index) ? (own[keys.indexOf(index)] ?? null) : value,
  );
  return { ...template, key: change.key, values };
}

function placeOf({ record, row }: RowAt): string {
  return `${identityOf(record)} ${row}`;
}

function tracedResult(
  { setAside }: Entry,
  result: RowResult | undefined,
  holders: readonly string[],
): TracedResult {
  return {
    outcome: result?.outcome ?? 'unread',
    reason: result?.reason,
    rows: result?.changes.map(({ shape, values }) => cellsOf(shape.columns, values)) ?? [],
    setAside: holders.map((holder) => setAside.get(holder)).find(Boolean),
  };
}

/** The sink's rows for some changes. */
class SinkRows {
  readonly #flow: CompiledFlow;
  readonly #ports: PipelinePorts;
  #isKnown = false;

  constructor(flow: CompiledFlow, ports: PipelinePorts) {
    this.#flow = flow;
    this.#ports = ports;
  }

  /** It does not throw. */
  async read(changes: readonly FlowChange[]): Promise<Held> {
    if (this.#flow.definition.flow.sink.mode === 'append')
      return unknown('It has a row for each change, and no key to be asked by.');
    if (changes.length === 0)
      return unknown(
        this.#flow.parksAll?.message ??
          'Its key does not follow from these columns, and no message says what it is.',
      );
    const asked = [...groupBy(changes, ({ key }) => key).values()]
      .slice(0, MAX_SINK_ROWS)
      .map((own) => at(own, 0));
    try {
      const stored = (await Promise.all(asked.map((change) => this.#compare(change)))).filter(
        (own) => own.kind === 'stored',
      );
      const rows = stored.map(({ values = {}, version, isLive }) => ({
        ...Object.fromEntries(Object.entries(values).map(([name, text]) => [name, text && shortened(text)])),
        [ID_FIELD]: version === null ? null : String(version),
        [ACTIVE_FIELD]: isLive ? '1' : '0',
      }));
      this.#isKnown = true;
      return {
        state: stored.some(({ isLive }) => isLive) ? 'live' : stored.length > 0 ? 'deleted' : 'absent',
        rows,
      };
    } catch (error) {
      return unknown(asOutage(error).message);
    }
  }

  async standingTo({ changes, rejections, schema, outcome, reason }: RowResult): Promise<Standing> {
    const lineage = schema && (await lineageOf(this.#flow, schema, this.#ports).catch(() => undefined));
    const standings: Standing[] = [];
    for (const change of this.#isKnown ? [...changes, ...rejections].slice(0, MAX_SINK_ROWS) : []) {
      const stored = await this.#compare(change);
      const version = stored.kind === 'stored' ? stored.version : null;
      const id =
        version === null || version === change.version
          ? 'same'
          : version < change.version
            ? 'older'
            : 'later';
      standings.push({
        outcome,
        reason,
        id,
        isStored: stored.kind === 'stored',
        misfit: whyUnwritable(stored),
        ...judged(change, stored, lineage?.unsteady ?? []),
      });
    }
    return (
      standings.find((own) => !isRight(own)) ??
      standings[0] ?? { outcome, reason, id: 'same', isStored: false, finding: 'absent', columns: [] }
    );
  }

  async #compare(change: FlowChange): Promise<Comparison> {
    return at(
      await compareWithSink(this.#flow, change.shape, [change], this.#ports, { withValues: true }),
      0,
    );
  }
}
