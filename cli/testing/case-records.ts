import { resolve } from 'node:path';
import { inputDefinitions } from '../../shared/control/manifest/views.ts';
import { formatNamespace, namespaceOf, WILDCARD } from '../../shared/core/namespace.ts';
import { isPattern } from '../../shared/core/pattern.ts';
import { DEFAULT_PROTOCOL } from '../../shared/core/protocol.ts';
import { type KafkaRecord, UNKNOWN_TOPIC } from '../../shared/core/record.ts';
import { ID_FIELD, OPERATION_FIELD, TIME_FIELD } from '../../shared/core/row.ts';
import { isObject, type JsonObject } from '../../shared/core/values/json.ts';
import { momentMs } from '../../shared/spec/fields.ts';
import type { FlowDefinition } from '../../shared/spec/flow.ts';
import { topicOf } from '../../shared/spec/source.ts';
import { UsageError } from '../errors.ts';
import { peekRecords } from '../input/peek-records.ts';
import { cellIn, cellTextOf, columnsOf } from './plain-rows.ts';
import type { TestCase } from './schema.ts';

/** A test's input as Kafka records: those of its file, then its messages, then its plain rows. */

type Content = Pick<KafkaRecord, 'key' | 'value' | 'headers'> & { readonly topic?: string };

const SYSTEM_TYPES = { [ID_FIELD]: 'long', [TIME_FIELD]: 'datetime', [OPERATION_FIELD]: 'string' } as const;

export async function caseRecords(
  test: TestCase,
  definition: FlowDefinition,
  folder: string,
): Promise<KafkaRecord[]> {
  const ofFile: Content[] = [];
  if (test.input)
    for await (const { record } of peekRecords(resolve(folder, test.input))) ofFile.push(record);
  const inputs = new Map(inputDefinitions(definition).map(([name, input]) => [name.toLowerCase(), input]));
  const own = inputs.size > 1 ? undefined : topicOf(definition.source);
  const usual = own === undefined || isPattern(own) ? UNKNOWN_TOPIC : own;
  const contents = [...ofFile, ...test.messages.map(contentOf), ...plainRows(test, definition, inputs)];
  return contents.map(({ topic, key, value, headers }, offset) => ({
    ...{ cluster: 'test', topic: topic || usual, partition: 0, offset, timestamp: momentMs(test.now) },
    ...{ key, value, headers },
  }));
}

/** An object with a `value`, and nothing else but a `key` or a `topic`, is a whole record. Any other is a value. */
function contentOf(message: string | JsonObject): Content {
  const isRecord =
    isObject(message) &&
    'value' in message &&
    Object.keys(message).every((name) => ['topic', 'key', 'value'].includes(name));
  const { topic, key, value } = isRecord ? message : { topic: undefined, key: undefined, value: message };
  const bytes = (part: unknown): Buffer | null =>
    part === undefined || part === null ? null : Buffer.from(cellTextOf(part));
  return { topic: topic ? String(topic) : undefined, key: bytes(key), value: bytes(value), headers: [] };
}

function plainRows(
  test: TestCase,
  definition: FlowDefinition,
  inputs: ReadonlyMap<string, FlowDefinition>,
): Content[] {
  const names = [...inputs.keys()];
  if (names.length === 0 && Object.keys(test.inputs).length === 0) return umsOf(test, definition);
  const ofRows =
    test.rows.length > 0
      ? [[test.table ?? (names.length === 1 ? names.join() : ''), test.rows] as const]
      : [];
  return [...ofRows, ...Object.entries(test.inputs)].flatMap(([name, rows]) => {
    const input = inputs.get(name.toLowerCase());
    if (!input)
      throw new UsageError(
        names.length > 0
          ? `List the rows under "inputs", by these names: ${names.join(', ')}.`
          : 'Only a view has "inputs". List the rows under "rows".',
      );
    return umsOf({ ...test, rows, table: undefined }, input);
  });
}

/** One message for each row, since UMS can stand on the topic of any format. */
function umsOf({ rows, columns, table, now }: TestCase, { flow }: FlowDefinition): Content[] {
  if (rows.length === 0) return [];
  const source = namespaceOf(flow.source);
  if (source.table === WILDCARD && !table)
    throw new UsageError(`Flow "${flow.name}" reads many tables. Give the test the "table" of its rows.`);
  const named = (part: string): string => (part === WILDCARD ? 'test' : part);
  const namespace = formatNamespace({
    ...source,
    system: named(source.system),
    instance: named(source.instance),
    database: named(source.database),
    table: table ?? source.table,
  });
  const fields = columnsOf(rows, { ...columns, ...SYSTEM_TYPES }).map(({ name, type }) => ({
    name,
    type: type.kind,
    nullable: true,
  }));
  return rows.map((row, index) => {
    const usual: JsonObject = { [ID_FIELD]: index + 1, [TIME_FIELD]: now, [OPERATION_FIELD]: 'i' };
    const tuple = fields.map(({ name }) => cellIn(row, name) ?? cellIn(usual, name));
    return contentOf(
      JSON.stringify({
        protocol: { type: DEFAULT_PROTOCOL },
        schema: { namespace, fields },
        payload: [{ tuple }],
      }),
    );
  });
}
