import { at, groupBy } from '../../shared/core/collections.ts';
import { RowError } from '../../shared/core/errors.ts';
import { formatNamespace, type Namespace, namespaceOf } from '../../shared/core/namespace.ts';
import { DATA_KINDS, protocolKind } from '../../shared/core/protocol.ts';
import { type KafkaRecord, UNKNOWN_TOPIC } from '../../shared/core/record.ts';
import type { Row } from '../../shared/core/row.ts';
import type { TimeZone } from '../../shared/core/values/time-zone.ts';
import {
  type Column,
  columnIndex,
  isFloating,
  typeName,
  type Value,
} from '../../shared/core/values/types.ts';
import { dispatchBatch } from '../../shared/engine/route/dispatch.ts';
import { FlowIndex } from '../../shared/engine/route/flow-index.ts';
import type { Reader } from '../../shared/engine/route/reader.ts';
import type { Routing } from '../../shared/engine/route/routing.ts';
import type { SchemaPorts } from '../../shared/engine/schemas/schema-finder.ts';
import type { DecodedMessage } from '../../shared/formats/decoded.ts';
import type { Envelope } from '../../shared/formats/format.ts';
import { Message, orUnreadable } from '../../shared/formats/message.ts';
import { carriesUms, ownAddress, ums } from '../../shared/formats/ums/format.ts';
import { decodeUms } from '../../shared/formats/ums/message.ts';
import { readsTopic } from '../../shared/spec/source.ts';
import { conversion } from '../../shared/sql/types/cast.ts';
import { widerType } from '../../shared/sql/types/coercion.ts';
import { UsageError } from '../errors.ts';
import { peekRecords } from './peek-records.ts';

/** All the rows of one table in a file, under the columns of all its messages. */
export interface FileTable {
  readonly name: string;
  readonly namespace: string;
  readonly timeZone: TimeZone;
  readonly columns: readonly Column[];
  readonly rows: readonly Row[];
  /** For each row's origin, the line of its message and its number within that. */
  readonly places: readonly string[];
  readonly faults: readonly [place: string, error: RowError][];
}

interface FileMessage extends DecodedMessage {
  readonly namespace: Namespace;
  readonly timeZone: TimeZone;
  readonly line: number;
}

const NAMELESS = namespaceOf('file.local.input.increment');

/** UMS needs none of the `sources`. */
export async function readTables(
  path: string,
  sources: readonly Reader[],
  timeZone: TimeZone,
  reject: (place: string, error: RowError) => void,
  ports: SchemaPorts,
): Promise<FileTable[]> {
  const messages: FileMessage[] = [];
  const [index, timestamp] = [new FlowIndex(sources), Date.now()];
  let offset = 0;
  for await (const { record, line } of peekRecords(path)) {
    // A bare message gets the position that a first run would give it.
    const placed = record.topic ? record : { ...record, offset: offset++, timestamp };
    const isNamed = sources.some(
      ({ topic, definition }) => topic && readsTopic(definition.source, record.topic),
    );
    const routing = await dispatchBatch(
      [isNamed ? placed : { ...placed, topic: UNKNOWN_TOPIC }],
      index,
      ports,
    );
    const message = orUnreadable(() => decode(placed, routing, sources, timeZone));
    if (message instanceof RowError) reject(String(line), message);
    else if (message) messages.push({ ...message, line });
  }
  return [...groupBy(messages, ({ namespace }) => namespace.table).values()].map(tableOf);
}

/** Undefined for a record that carries no rows. */
function decode(
  record: KafkaRecord,
  { deliveries }: Routing,
  sources: readonly Reader[],
  timeZone: TimeZone,
): Omit<FileMessage, 'line'> | undefined {
  const message = new Message(record);
  if (sources.length === 0) return decodePlainUms(message, timeZone);
  const reader = sources.find((own) => deliveries.has(own));
  const { content, address } = (reader && deliveries.get(reader)?.[0]) ?? {};
  if (reader && content && content !== 'tombstone' && !(content instanceof RowError))
    return { ...content, namespace: address?.namespace ?? reader.source, timeZone: reader.time.timeZone };
  if (carriesUms(message)) return decodePlainUms(message, timeZone);
  if (content instanceof RowError) throw content;
  return undefined;
}

function decodePlainUms(message: Message, timeZone: TimeZone): Omit<FileMessage, 'line'> | undefined {
  if (message.isTombstone) return undefined;
  const parsed = message.value;
  const envelope: Envelope | RowError = ownAddress(message) ?? ums.peek(message);
  if (envelope instanceof RowError) throw envelope;
  const { protocol, namespace = NAMELESS } = envelope;
  const kind = protocolKind(protocol);
  if (kind && !DATA_KINDS.some((dataKind) => dataKind === kind)) return undefined;
  return {
    ...decodeUms(parsed, { timeZone, subMicroseconds: 'reject' }),
    namespace,
    timeZone,
  };
}

function tableOf(messages: readonly FileMessage[]): FileTable {
  const { namespace, timeZone } = at(messages, 0);
  const columns = unitedColumns(new Set(messages.map((message) => message.columns)));
  const [rows, places, faults]: [Row[], string[], [string, RowError][]] = [[], [], []];
  for (const message of messages) {
    const readers = columns.map((column) => cellOf(column, message.columns, timeZone));
    for (const [index, row] of message.rows.entries()) {
      const place = `${message.line}: row ${index + 1}`;
      if (row instanceof RowError) faults.push([place, row]);
      else rows.push({ values: readers.map((read) => read(row)), origin: places.push(place) - 1 });
    }
  }
  return {
    name: namespace.table,
    namespace: formatNamespace(namespace),
    timeZone,
    columns,
    rows,
    places,
    faults,
  };
}

function unitedColumns(schemas: ReadonlySet<readonly Column[]>): Column[] {
  return [...groupBy([...schemas].flat(), ({ name }) => name).values()].map((versions) =>
    versions.reduce((united, column) => {
      const { name, type } = column;
      // Where a format has no types, a null has none either.
      if (type.kind === 'null') return united;
      if (united.type.kind === 'null') return column;
      const wider =
        isFloating(united.type) === isFloating(type) ? widerType(united.type, type, false) : undefined;
      if (wider) return { name, type: wider, sentAs: united.sentAs };
      const types = `${typeName(united.type)} in one message and ${typeName(type)} in another`;
      throw new UsageError(`Field "${name}" is ${types}. Query them in separate files.`);
    }),
  );
}

function cellOf(
  { name, type }: Column,
  schema: readonly Column[],
  timeZone: TimeZone,
): (row: readonly Value[]) => Value {
  const index = columnIndex(schema, name);
  const convert = conversion(schema[index]?.type ?? type, type, { timeZone });
  return (row) => {
    const value = row[index] ?? null;
    return value === null ? null : convert(value);
  };
}
