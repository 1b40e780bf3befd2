import { isUtf8 } from 'node:buffer';
import { at, chunks } from '../../core/collections.ts';
import { messageOf, RowError } from '../../core/errors.ts';
import type { TextRecord } from '../documents/text-records.ts';
import type { Client } from './servers.ts';

/** What is under a name: nothing, a value, or something that cannot be read as one. */
export type Stored<Content> = Content | undefined | RowError;

const OTHER_TYPE = new RowError(
  'BAD_LOOKUP_VALUE',
  'The Redis key holds another type of value. Choose simple, json or hash to match it.',
);
const NOT_TEXT = new RowError('BAD_LOOKUP_VALUE', 'The Redis value is not UTF-8. Store bytes as Base64.');

export async function readHashes(client: Client, names: readonly string[]): Promise<Stored<TextRecord>[]> {
  return readEach(client, 'HGETALL', names, (reply: Buffer[]) => {
    if (!reply.every((bytes) => isUtf8(bytes))) return NOT_TEXT;
    const pairs = chunks(reply.map(String), 2).map((pair) => [at(pair, 0), at(pair, 1)] as const);
    return pairs.length > 0 ? new Map(pairs) : undefined;
  });
}

/** MGET would report a value of another type as a miss. */
export async function readStrings(client: Client, names: readonly string[]): Promise<Stored<string>[]> {
  return readEach(client, 'GET', names, (reply: Buffer | null) => {
    if (reply === null) return undefined;
    return isUtf8(reply) ? String(reply) : NOT_TEXT;
  });
}

/** A command in capitals gets its reply as sent, which the driver would otherwise make into an object. */
async function readEach<Reply, Content>(
  client: Client,
  command: string,
  names: readonly string[],
  read: (reply: Reply) => Stored<Content>,
): Promise<Stored<Content>[]> {
  // A pipeline would go to one node of a cluster. These commands do not wait for each other either.
  const readOne = (name: string): Promise<Stored<Content>> =>
    client.callBuffer(command, name).then(
      (reply) => read(reply as Reply),
      (error: unknown) => (messageOf(error).startsWith('WRONGTYPE') ? OTHER_TYPE : Promise.reject(error)),
    );
  return Promise.all(names.map(readOne));
}

/** Two keys, or two tables, can spell the same name. The fields of the key tell whose hash it is. */
export function belongsTo(hash: TextRecord, key: readonly (readonly [string, string])[]): boolean {
  return key.every(([field, text]) => hash.get(field) === text);
}
