import type { Schema } from '../../../core/changes/change.ts';
import { keyColumnsOf } from '../../../core/changes/key-shape.ts';
import { Misfit } from '../../../core/errors.ts';
import { matchesNamespace, namespaceOf } from '../../../core/namespace.ts';
import { backUp } from '../../../engine/backup/write.ts';
import type { CompiledFlow } from '../../../engine/compiled-flow.ts';
import type { Lineage } from '../../../engine/lineage.ts';
import type { Conformed } from '../../../engine/origin/conform.ts';
import { type Looked, lookAt } from '../../../engine/origin/look.ts';
import { type Scanned, Scanner } from '../../../engine/origin/scanner.ts';
import type { ScanTable } from '../../../engine/origin/tables.ts';
import { namedInputs } from '../../../engine/views/inputs.ts';
import { compares } from '../../../spec/job.ts';
import type { OriginPage, OriginTable, Selection } from '../../../stores/origin.ts';
import type { UnitContext } from '../pieces.ts';
import { JOB_STEPS_MS } from '../run.ts';
import { SourceKeys } from '../source-keys.ts';

/** One of the sink's keys that is a column of the origin. */
interface KeyColumn {
  readonly origin: string;
  /** Its place among the sink's keys. */
  readonly key: number;
}

const REPLICA = new Misfit(
  'ORIGIN_IS_REPLICA',
  "The origin is a replica, which may be behind the sink, so a repair could write old values. Give the source's origin the primary.",
);

/** One of the origin's tables, with the Flow that takes its rows in a run. */
export class ScannedTable {
  readonly scanner: Scanner;
  readonly described: OriginTable;
  readonly flow: CompiledFlow;
  readonly schema: Schema;
  readonly lineage: Lineage;
  readonly keyColumns: readonly KeyColumn[];
  /** Those that make up a unique key of the origin, and no more, since a row may have changed in the others. */
  readonly lookupColumns: readonly KeyColumn[] | undefined;
  readonly #context: UnitContext;

  private constructor(
    context: UnitContext,
    scanner: Scanner,
    described: OriginTable,
    { flow, schema, lineage }: Awaited<ReturnType<Scanner['describe']>>,
  ) {
    this.#context = context;
    this.scanner = scanner;
    this.described = described;
    this.flow = flow;
    this.schema = schema;
    this.lineage = lineage;
    this.keyColumns = keyColumnsAmong(scanner.columnsOf(described), lineage);
    const unique = [described.key, ...described.uniqueKeys].find((names) => this.#shows(names));
    this.lookupColumns = unique && this.keyColumns.filter(({ origin }) => unique.includes(origin));
  }

  /** @throws Outage if the Flow does not fit it. */
  static async open(context: UnitContext, table: ScanTable): Promise<ScannedTable> {
    const scanner = await Scanner.open(context.whole, table, context.ports);
    const page = await scanner.read({ cursors: [] });
    const own = new ScannedTable(context, scanner, page.table, await scanner.describe(page));
    if (compares(context.run.definition) && !own.whyLeftOut) await own.#requireOwnSinkRows();
    return own;
  }

  get whyLeftOut(): string | undefined {
    const { whole, run } = this.#context;
    if (this.flow.definition.flow.sink.mode === 'append')
      return 'It gets a row for each change, and the origin has only present rows, so it was left out.';
    const input =
      whole.definition.flow.view &&
      namedInputs(whole.definition).find(({ name }) => name === this.scanner.table.table);
    return input?.history && compares(run.definition)
      ? 'It keeps each version of a row, and the origin has only the last, so it was left out.'
      : undefined;
  }

  /** A sink row's keys say what the key of its origin row is. */
  get showsOriginKey(): boolean {
    return this.#shows(this.described.key);
  }

  get isBackedUp(): boolean {
    const own = namespaceOf(this.scanner.table.namespace);
    const { surroundings } = this.#context.run.definition;
    return surroundings?.backedUp.some((source) => matchesNamespace(namespaceOf(source), own)) ?? false;
  }

  /** The origin's columns that its messages lack, as when the producer is set to leave them out. */
  get unsentColumns(): string[] {
    const sent = new Set(this.scanner.columnsOf(this.described).map(({ from }) => from));
    return this.described.columns.flatMap(({ name }, index) =>
      sent.has(index) || this.scanner.isMasked(name, 'dropped') ? [] : name,
    );
  }

  /** The origin's columns that cannot be read, although its messages may have them. */
  get unreadColumns(): string[] {
    const { scanner, described } = this;
    return described.unread.filter(
      (name) => scanner.isStreamed(name) !== false && !scanner.isMasked(name, 'dropped'),
    );
  }

  /** Before the sink is written, so that the sink never has a row that a replay would not bring. */
  async backUp({ deliveries }: Scanned): Promise<void> {
    if (this.isBackedUp) await backUp(this.flow.definition.project, deliveries, this.#context.ports.objects);
  }

  look(scanned: Scanned, withValues: boolean): Promise<Looked> {
    return lookAt(scanned, this.#context.ports, {
      budgetMs: JOB_STEPS_MS,
      ignored: this.lineage.unsteady,
      withValues,
    });
  }

  /** With the place in the log, if the rows are to be written. @throws Outage */
  async read(selection: Selection): Promise<OriginPage> {
    const { verify, repair } = this.#context.run.definition.job;
    const page = await this.scanner.read(
      selection,
      repair ? !('limit' in selection) : !verify && this.scanner.isRanked,
    );
    if (repair && page.mark?.isReplica) throw REPLICA;
    return page;
  }

  #shows(names: readonly string[]): boolean {
    return names.length > 0 && names.every((name) => this.keyColumns.some(({ origin }) => origin === name));
  }

  /** Where origin rows share a sink row, only the order of their changes says which of them it should hold. */
  async #requireOwnSinkRows(): Promise<void> {
    const { run, ports } = this.#context;
    const { sourceKeys } = run.definition.job;
    if (sourceKeys || this.described.key.length === 0) return;
    const used = (await new SourceKeys(this.flow, undefined, ports).columnsOf(this.schema)).map((name) =>
      name.toLowerCase(),
    );
    const unique = [this.described.key, ...this.described.uniqueKeys];
    if (unique.some((names) => names.every((name) => used.includes(name.toLowerCase())))) return;
    throw new Misfit(
      'SHARED_SINK_ROW',
      `The sink's keys do not take in the origin's (${this.described.key.join(', ')}), so several rows may share one. If they never do, list the columns in the Job's "sourceKeys".`,
    );
  }
}

function keyColumnsAmong(conformed: readonly Conformed[], { shape, sources }: Lineage): KeyColumn[] {
  return keyColumnsOf(shape).flatMap(({ name }, key) => {
    const own = conformed.find(({ column }) => column.name.toLowerCase() === sources.get(name));
    // The sink has an instant on the source's clock.
    return own && !own.respell && !own.isHashed && own.column.sentAs !== 'timestamptz'
      ? { origin: own.column.name, key }
      : [];
  });
}
