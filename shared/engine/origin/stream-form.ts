import type { Order } from '../../core/changes/order.ts';
import { RowError } from '../../core/errors.ts';
import { namespaceOf, tableAddress } from '../../core/namespace.ts';
import type { KafkaRecord } from '../../core/record.ts';
import { asFinite, type Column, isText } from '../../core/values/types.ts';
import { type DecodedMessage, isInsert, operationsIn } from '../../formats/decoded.ts';
import { type FlowDefinition, isMirror } from '../../spec/flow.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { newestRecords } from '../backup/newest.ts';
import { hasRows } from '../flow-batch.ts';
import { narrowedMirror } from '../mirror/tables.ts';
import { deliveriesFor } from '../route/dispatch.ts';
import { Reader } from '../route/reader.ts';
import type { SchemaPorts } from '../schemas/schema-finder.ts';
import { namedInputs } from '../views/inputs.ts';
import type { ScanTable } from './tables.ts';

/** How a table's rows look in the stream. That depends on the producer's settings, which only its messages show. */
export interface StreamForm {
  /** By their names in lower case. */
  readonly columns: ReadonlyMap<string, StreamColumn>;
  /** A column that is not among them is left out by the producer, and is not just null or unchanged. */
  readonly isComplete: boolean;
  readonly scale: Order['scale'] | undefined;
  readonly keys: readonly string[] | undefined;
  /** The newest record that has a whole row. */
  readonly sample: KafkaRecord;
}

export interface StreamColumn extends Column {
  /** Some of its values, if it is text. */
  readonly texts: string[];
}

const SAMPLES = 200;

/** From the newest messages in the backup. Undefined if that has none. */
export async function streamFormOf(
  whole: FlowDefinition,
  table: Pick<ScanTable, 'table' | 'namespace'>,
  ports: SchemaPorts & { readonly objects: ObjectStore },
  { skipsScans = true }: { readonly skipsScans?: boolean } = {},
): Promise<StreamForm | undefined> {
  const definition = narrowedTo(whole, table);
  const records = await newestRecords(ports, definition, {
    nowMs: ports.clock.now(),
    limit: SAMPLES,
    skipsScans,
  });
  const own = tableAddress(namespaceOf(table.namespace));
  const messages = (
    await deliveriesFor(new Reader(definition, 'sample'), records, { ...ports, isReadOnly: true })
  )
    .filter(({ address }) => !address || tableAddress(address.namespace) === own)
    .filter(hasRows)
    .filter(({ content }) => hasWholeRow(content));
  if (!messages[0]) return undefined;
  const { content: newest, record: sample } = messages[0];
  const isComplete =
    newest.columns.absent === undefined || (newest.columns.absent === 'unchanged' && isInsert(newest));
  const columns = new Map<string, StreamColumn>();
  for (const { content: message } of messages) learn(columns, message, isComplete && message !== newest);
  return { columns, isComplete, sample, scale: newest.order?.scale, keys: newest.keyNames?.() };
}

function narrowedTo(
  definition: FlowDefinition,
  { table, namespace }: Pick<ScanTable, 'table' | 'namespace'>,
): FlowDefinition {
  if (isMirror(definition.flow)) return narrowedMirror(definition, namespaceOf(namespace).table);
  const input = definition.flow.view && namedInputs(definition).find(({ name }) => name === table);
  if (!input) return definition;
  return {
    ...definition,
    flow: { ...definition.flow, source: input.source },
    source: input.declared,
    covers: [],
  };
}

function hasWholeRow(message: DecodedMessage): boolean {
  return operationsIn(message).some((operation) => operation !== 'd');
}

/** A column's type is that of the newest message in which it has one. */
function learn(known: Map<string, StreamColumn>, { columns, rows }: DecodedMessage, addsNone: boolean): void {
  for (const [index, column] of columns.entries()) {
    const earlier = known.get(column.name.toLowerCase());
    if (!earlier && addsNone) continue;
    const { name, type, sentAs } = asFinite(column);
    const own =
      earlier && earlier.type.kind !== 'null'
        ? earlier
        : { name, type: column.gap ? NO_TYPE : type, sentAs, texts: [] };
    known.set(name.toLowerCase(), own);
    for (const row of rows.slice(0, SAMPLES))
      if (
        !(row instanceof RowError) &&
        typeof row[index] === 'string' &&
        isText(own.type) &&
        row[index] !== ''
      )
        own.texts.push(row[index]);
  }
}

const NO_TYPE = { kind: 'null' } as const;
