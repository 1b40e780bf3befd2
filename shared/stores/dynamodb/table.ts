import { setTimeout } from 'node:timers/promises';
import { deserialize, serialize } from 'node:v8';
import {
  type AttributeValue,
  BatchGetItemCommand,
  DeleteItemCommand,
  DescribeTableCommand,
  ScanCommand,
} from '@aws-sdk/client-dynamodb';
import { at, chunks } from '../../core/collections.ts';
import { Misfit, Outage, RowError } from '../../core/errors.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import {
  type Column,
  columnIndex,
  isNumeric,
  type Present,
  typeName,
  type Value,
} from '../../core/values/types.ts';
import { keyPartText } from '../documents/keys.ts';
import { LISTED_FIELDS, listedRow } from '../documents/listed.ts';
import { encodableText, type TextRecord } from '../documents/text-records.ts';
import type { Listing } from '../sink.ts';
import { attributeText, type Item, numberAttribute, recordOf } from './attributes.ts';
import type { DynamoConnection } from './connection.ts';

const KEYS_PER_READ = 100;
const READ_DELAYS_MS = [50, 200, 800];

interface KeyAttribute {
  readonly name: string;
  readonly type: string | undefined;
  readonly maxBytes: number;
}

export class DynamoTable {
  readonly name: string;
  readonly keys: readonly KeyAttribute[];
  readonly #connection: DynamoConnection;

  constructor(name: string, keys: readonly KeyAttribute[], connection: DynamoConnection) {
    this.name = name;
    this.keys = keys;
    this.#connection = connection;
  }

  static async describe(name: string, connection: DynamoConnection): Promise<DynamoTable> {
    const { Table } = await connection.use((client, options) =>
      client.send(new DescribeTableCommand({ TableName: name }), options),
    );
    const keys = (Table?.KeySchema ?? []).map(({ AttributeName = '', KeyType }) => ({
      name: AttributeName,
      type: Table?.AttributeDefinitions?.find((own) => own.AttributeName === AttributeName)?.AttributeType,
      maxBytes: KeyType === 'HASH' ? 2048 : 1024,
    }));
    return new DynamoTable(name, keys, connection);
  }

  /** The writer throws a RowError for a key that no item can have. @throws Misfit unless the columns are the table's key. */
  keyWriter(columns: readonly Column[]): (values: readonly Value[]) => Item {
    const parts = this.keys.map((key) => ({ key, index: columnIndex(columns, key.name) }));
    if (columns.length !== parts.length || parts.some(({ index }) => index < 0)) {
      const names = this.keys.map(({ name }) => name).join(', ');
      throw new Misfit(
        'WRONG_KEYS',
        `The key of table "${this.name}" is (${names}). Use exactly those columns.`,
      );
    }
    for (const { key, index } of parts) {
      const { type } = at(columns, index);
      const fits =
        key.type === 'N'
          ? isNumeric(type) || type.kind === 'string'
          : key.type === 'S' || type.kind === 'binary';
      if (!fits)
        throw new Misfit(
          'WRONG_TYPE',
          `Key "${key.name}" has the type ${key.type}, which cannot hold ${typeName(type)}. Cast it.`,
        );
    }
    return (values) =>
      Object.fromEntries(
        parts.map(({ key, index }) => [
          key.name,
          keyValue(key, values[index] as Present, at(columns, index)),
        ]),
      );
  }

  placeOf(item: Item): string {
    return JSON.stringify(this.keys.map(({ name }) => attributeText(item[name] as AttributeValue)));
  }

  /** `names` are the sink's keys. */
  async list(names: readonly string[], after: string | undefined, time: TimeSettings): Promise<Listing> {
    const wanted = [...this.keys.map(({ name }) => name), ...LISTED_FIELDS];
    const command = new ScanCommand({
      TableName: this.name,
      ConsistentRead: true,
      ProjectionExpression: wanted.map((_, index) => `#a${index}`).join(),
      ExpressionAttributeNames: Object.fromEntries(wanted.map((name, index) => [`#a${index}`, name])),
      ExclusiveStartKey: after === undefined ? undefined : deserialize(Buffer.from(after, 'base64')),
    });
    const { Items = [], LastEvaluatedKey } = await this.#connection.use((client, options) =>
      client.send(command, options),
    );
    const rows = Items.flatMap((item) => {
      const record = recordOf(item);
      const key = names.map((name) => record.get(at(this.keys, columnIndex(this.keys, name)).name) ?? '');
      return listedRow(this.placeOf(item), key, (field) => record.get(field), time);
    });
    return { rows, next: LastEvaluatedKey && serialize(LastEvaluatedKey).toString('base64') };
  }

  async remove(keys: readonly Item[]): Promise<void> {
    for (const Key of keys)
      await this.#connection.use((client, options) =>
        client.send(new DeleteItemCommand({ TableName: this.name, Key }), options),
      );
  }

  /** The items of these keys, in their order. */
  async read(keys: readonly (Item | RowError)[], timeoutMs?: number): Promise<(TextRecord | undefined)[]> {
    const identity = (item: Item): string => this.placeOf(item);
    const wanted = new Map(
      keys.flatMap((key) => (key instanceof RowError ? [] : [[identity(key), key] as const])),
    );
    const pages = await Promise.all(
      chunks([...wanted.values()], KEYS_PER_READ).map((chunk) => this.#readAll(chunk, timeoutMs)),
    );
    const found = new Map(pages.flat().map((item) => [identity(item), recordOf(item)]));
    return keys.map((key) => (key instanceof RowError ? undefined : found.get(identity(key))));
  }

  /** A successful reply may leave keys unanswered, and those are not misses. */
  async #readAll(keys: Item[], timeoutMs: number | undefined): Promise<Item[]> {
    const items: Item[] = [];
    for (let [pending, waits] = [keys, 0]; ; ) {
      const command = new BatchGetItemCommand({
        RequestItems: { [this.name]: { Keys: pending, ConsistentRead: true } },
      });
      const reply = await this.#connection.use((client, options) => client.send(command, options), timeoutMs);
      items.push(...(reply.Responses?.[this.name] ?? []));
      const unanswered = reply.UnprocessedKeys?.[this.name]?.Keys ?? [];
      if (unanswered.length === 0) return items;
      const delayMs = unanswered.length < pending.length ? 10 : READ_DELAYS_MS[waits++];
      if (delayMs === undefined)
        throw new Outage('THROTTLED', `Table "${this.name}" is throttling reads. Raise its capacity.`);
      await setTimeout(delayMs);
      pending = unanswered;
    }
  }
}

function keyValue(key: KeyAttribute, value: Present, { type }: Column): AttributeValue {
  const text = keyPartText(value, type);
  if (key.type === 'N') {
    const number = numberAttribute(key.name, text);
    // As a number, the key "007" would overwrite the item of "7".
    if (type.kind !== 'string' || number.N === text) return number;
    throw new RowError('BAD_KEY', `Key "${key.name}" is text that would change as a number. Cast it.`);
  }
  const bytes = key.type === 'B' ? (value as Buffer) : Buffer.from(encodableText(key.name, value, type));
  if (bytes.length > 0 && bytes.length <= key.maxBytes) return key.type === 'B' ? { B: bytes } : { S: text };
  throw new RowError(
    'BAD_KEY',
    `Key "${key.name}" must have 1 to ${key.maxBytes} bytes in DynamoDB. Give it a prefix, or hash it, in a SQL step.`,
  );
}
