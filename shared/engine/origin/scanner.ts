import type { Schema } from '../../core/changes/change.ts';
import { epochStart } from '../../core/changes/versions.ts';
import { at, chunks, groupBy, lastResult } from '../../core/collections.ts';
import { ConfigurationError, Misfit, messageOf, RowError } from '../../core/errors.ts';
import { matchesNamespace, namespaceOf } from '../../core/namespace.ts';
import { protocolOfKind } from '../../core/protocol.ts';
import { type KafkaRecord, ORIGIN_CLUSTER } from '../../core/record.ts';
import { TimeZone } from '../../core/values/time-zone.ts';
import { Decoder } from '../../formats/decoder.ts';
import { formatOf } from '../../formats/registry.ts';
import { SYSTEM_COLUMNS } from '../../formats/row-layout.ts';
import { encodeScan } from '../../formats/scan.ts';
import { sourcesRead } from '../../spec/flow.ts';
import type { Source } from '../../spec/source.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import type { OriginDatabase, OriginPage, OriginRow, OriginTable, Selection } from '../../stores/origin.ts';
import type { CompiledFlow } from '../compiled-flow.ts';
import type { FlowPorts } from '../flow-ports.ts';
import { type Lineage, lineageOf } from '../lineage.ts';
import { deliveriesFor } from '../route/dispatch.ts';
import type { AddressedDelivery } from '../route/routing.ts';
import { type Conformed, conform } from './conform.ts';
import { type StreamForm, streamFormOf } from './stream-form.ts';
import { pathOf, type ScanTable, useOrigin } from './tables.ts';

export interface ScanPorts extends FlowPorts {
  readonly objects: ObjectStore;
  readonly isReadOnly?: boolean;
}

/** Rows of a page, as the table's Flow is given them. */
export interface Scanned {
  readonly flow: CompiledFlow;
  readonly deliveries: readonly AddressedDelivery[];
  /** The origin's rows in one of the deliveries, by their positions. */
  rowsOf(record: Pick<KafkaRecord, 'offset'>): readonly OriginRow[];
}

export interface Stamping {
  readonly rows?: readonly OriginRow[];
  readonly operation?: 'i' | 'd';
  readonly idOf?: (row: OriginRow) => bigint;
  /** Keeps apart the records of workers that run at once. */
  readonly partition?: number;
}

const ROWS_PER_MESSAGE = 500;

let lastOffset = 0;

/** Reads one of an origin's tables, and makes messages of its rows, which then go the way of any other. */
export class Scanner {
  readonly table: ScanTable;
  readonly #whole: CompiledFlow;
  readonly #source: Source;
  readonly #form: StreamForm | undefined;
  readonly #scale: OriginDatabase['scale'];
  readonly #ports: ScanPorts;
  readonly #epochOf: Decoder['epochOf'];

  private constructor(
    whole: CompiledFlow,
    table: ScanTable,
    form: StreamForm | undefined,
    scale: OriginDatabase['scale'],
    ports: ScanPorts,
  ) {
    const covers = ({ namespace }: Source): boolean =>
      matchesNamespace(namespaceOf(namespace), namespaceOf(table.namespace));
    this.table = table;
    this.#whole = whole;
    this.#source = sourcesRead(whole.definition).find(covers) ?? whole.definition.source;
    this.#form = form;
    this.#scale = scale;
    this.#ports = ports;
    this.#epochOf = new Decoder(this.#source).epochOf;
  }

  static async open(whole: CompiledFlow, table: ScanTable, ports: ScanPorts): Promise<Scanner> {
    const scale = await useOrigin(whole.definition, table.origin, ports, async (database) => database.scale);
    return new Scanner(whole, table, await streamFormOf(whole.definition, table, ports), scale, ports);
  }

  /** The stream's ids are positions in this database's log, so a scanned row can be given one too. */
  get isRanked(): boolean {
    const { format, idFrom = format === 'debezium' ? 'position' : 'offset' } = this.#source;
    return this.#form ? this.#form.scale === this.#scale : idFrom === 'position';
  }

  /** @throws Outage */
  read(selection: Selection, withMark = false): Promise<OriginPage> {
    return useOrigin(this.#whole.definition, this.table.origin, this.#ports, (database) =>
      database.read(this.table.name, selection, withMark),
    );
  }

  /** The id that is above the changes which the row has, and below all others. Undefined where there is no such id. */
  fenceOf({ mark, timeMicros }: OriginPage): (row?: OriginRow) => bigint | undefined {
    if (!this.isRanked || !mark || mark.unsettled === 'all') return () => undefined;
    const fence = this.#epochStart(timeMicros) + mark.position - 1n;
    const unsettled = new Set(mark.unsettled.map(({ cursor }) => JSON.stringify(cursor)));
    return (row) =>
      unsettled.size === 0 || (row && !unsettled.has(JSON.stringify(row.cursor))) ? fence : undefined;
  }

  /** The id that every change overwrites. */
  floorOf({ timeMicros }: OriginPage): bigint {
    return this.#epochStart(timeMicros) - (this.isRanked ? 0n : 1n);
  }

  columnsOf({ columns }: OriginTable): Conformed[] {
    return conform(columns, this.#source, this.#form, (column) => this.isMasked(column, 'text'));
  }

  /** Undefined if no message has shown it yet. */
  isStreamed(column: string): boolean | undefined {
    return this.#form?.columns.has(column.toLowerCase());
  }

  isMasked(column: string, fate: 'dropped' | 'text'): boolean {
    return this.#whole.masks.some((mask) => mask.fateOf(namespaceOf(this.table.namespace), column) === fate);
  }

  /** Without rows, it still tells which Flow the table has. @throws Outage if that cannot take any. */
  async deliver(page: OriginPage, stamping: Stamping = {}): Promise<Scanned> {
    const rowsByOffset = new Map<number, readonly OriginRow[]>();
    const records = this.#recordsOf(page, stamping, rowsByOffset);
    const shares = await this.#whole.shareOut(
      await deliveriesFor(this.#whole, records, this.#ports),
      this.#ports,
    );
    const refusal = shares.find(([flow]) => flow.parksAll)?.[0].parksAll;
    if (refusal) throw refusal;
    const [flow] = shares.find(([own]) => own.definition.part) ?? shares[0] ?? [this.#whole];
    return {
      flow,
      deliveries: shares.flatMap(([, deliveries]) => deliveries),
      rowsOf: ({ offset }) => rowsByOffset.get(offset) ?? [],
    };
  }

  /** @throws Outage if the Flow does not fit the origin's columns. */
  async describe(page: OriginPage): Promise<{ flow: CompiledFlow; schema: Schema; lineage: Lineage }> {
    const { flow, deliveries } = await this.deliver(page, { rows: [] });
    const { content } = at(deliveries, 0);
    if (content === 'tombstone' || content instanceof RowError)
      throw new Misfit('INVALID_FLOW', messageOf(content));
    const schema = content.columns;
    const lineage = await lineageOf(flow, schema, this.#ports).catch((error: unknown) => {
      throw error instanceof ConfigurationError || error instanceof RowError
        ? new Misfit('INVALID_FLOW', `The Flow does not fit the origin's columns. ${error.message}`)
        : error;
    });
    return { flow, schema, lineage };
  }

  #epochStart(timeMicros: bigint): bigint {
    return epochStart(this.#epochOf?.({ timestamp: Number(timeMicros / 1000n) }) ?? 0);
  }

  #recordsOf(
    page: OriginPage,
    stamping: Stamping,
    rowsByOffset: Map<number, readonly OriginRow[]>,
  ): KafkaRecord[] {
    const floor = this.floorOf(page);
    const { rows = page.rows, operation = 'i', idOf = (): bigint => floor, partition = 0 } = stamping;
    const conformed = this.columnsOf(page.table);
    const time = `${TimeZone.UTC.datetimeAtMicros(page.timeMicros).replace(' ', 'T')}Z`;
    const idText = lastResult(String);
    const tuples = rows.map((row) => ({
      row,
      tuple: filled([idText(idOf(row)), time, operation], row, conformed),
    }));
    const exceptions = conformed.flatMap(({ standIn }, index) => (standIn ? { standIn, index } : []));
    const alike = groupBy(tuples, ({ tuple }) => {
      let names = '';
      for (const { standIn, index } of exceptions) if (standIn(cellOf(tuple, index))) names += ` ${index}`;
      return names;
    });
    const messages = [...alike.values()].flatMap((own) => chunks(own, ROWS_PER_MESSAGE));
    return (messages.length > 0 ? messages : [[]]).map((some) => {
      const columns = conformed.map(
        ({ column, standIn }, index) => standIn?.(cellOf(some[0]?.tuple ?? [], index)) ?? column,
      );
      const head = {
        namespace: this.table.namespace,
        columns,
        keys: this.#keysOf(page.table),
        scale: this.isRanked ? this.#scale : ('offset' as const),
      };
      const value = encodeScan(
        head,
        some.map(({ tuple }) => tuple),
      );
      // A time, so that no two runs have the same.
      lastOffset = Math.max(lastOffset + 1, Number(page.timeMicros));
      rowsByOffset.set(
        lastOffset,
        some.map(({ row }) => row),
      );
      return { ...this.envelopeOf(page, partition, lastOffset), value };
    });
  }

  /** Only a format of changes names a key, and its producer may have been given another than the table's. */
  #keysOf({ key }: OriginTable): readonly string[] {
    const { tableFrom, readsKeys } = formatOf(this.#source);
    return this.#form?.keys ?? (tableFrom === 'origin' || readsKeys ? key : []);
  }

  envelopeOf({ timeMicros }: OriginPage, partition: number, offset: number): Omit<KafkaRecord, 'value'> {
    const { protocols } = this.#whole.definition.flow;
    const protocol = protocolOfKind(protocols.includes('initial') ? 'initial' : at(protocols, 0));
    return {
      cluster: ORIGIN_CLUSTER,
      topic: pathOf(this.table).join('.'),
      partition,
      offset,
      timestamp: Number(timeMicros / 1000n),
      key: Buffer.from(`${protocol}.${this.table.namespace}`),
      headers: [],
    };
  }
}

/** The system's cells, and then the row's. */
type Tuple = (string | null)[];

function filled(tuple: Tuple, { texts }: OriginRow, conformed: readonly Conformed[]): Tuple {
  for (const { from, respell } of conformed) {
    const text = texts[from] ?? null;
    tuple.push(text !== null && respell ? respell(text) : text);
  }
  return tuple;
}

function cellOf(tuple: Tuple, column: number): string {
  return tuple[SYSTEM_COLUMNS.length + column] ?? '';
}
