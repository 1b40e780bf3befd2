import * as z from 'zod';
import { at } from '../../core/collections.ts';
import { ConfigurationError } from '../../core/errors.ts';
import { choice } from '../../spec/fields.ts';
import type { Instance } from '../../spec/instance.ts';
import type { LookupKey } from '../lookup.ts';
import { readEndpoints } from '../network/endpoint-url.ts';
import { readSelectList, readSimpleLookup, type SelectedField, type SimpleLookup } from '../simple-lookup.ts';

export interface Node {
  readonly host: string;
  readonly port: number;
}

export interface RedisAddress {
  /** One server, some nodes of a cluster, or the sentinels. */
  readonly nodes: readonly Node[];
  readonly user: string | undefined;
  readonly usesTls: boolean;
  readonly databaseNumber: number;
  readonly isCluster: boolean;
  /** What the sentinels call the primary. */
  readonly sentinel: string | undefined;
  /** How many replicas have to confirm a write. */
  readonly replicas: number;
}

const SCHEMES = {
  plain: 'redis',
  secure: 'rediss',
  example: 'rediss://user@host:6379/0',
  parameters: ['cluster', 'sentinel', 'replicas'],
};

export function readAddress(instance: Instance): RedisAddress {
  const endpoints = readEndpoints(instance, SCHEMES);
  const { url, user, usesTls } = at(endpoints, 0);
  const [cluster, sentinel, replicas] = SCHEMES.parameters.map(
    (name) => url.searchParams.get(name) ?? undefined,
  );
  const [isCluster, databaseNumber] = [cluster === 'true', Number(url.pathname.slice(1))];
  const problems: [isWrong: boolean, fix: string][] = [
    [!/^\/?\d{0,5}$/.test(url.pathname), `The URL's path is a database's number, as in ${SCHEMES.example}.`],
    [!/^(true|false)$/.test(cluster ?? 'false'), 'Set cluster to true or false.'],
    [sentinel === '', 'Set sentinel to the name by which the sentinels know the primary.'],
    [!/^\d$/.test(replicas ?? '0'), 'Set replicas to a number from 0 to 9.'],
    [isCluster && sentinel !== undefined, 'A cluster has no sentinels. Set cluster or sentinel.'],
    [isCluster && databaseNumber !== 0, "A cluster has only database 0. Remove the URL's path."],
    [
      endpoints.length > 1 && !isCluster && !sentinel,
      'For several hosts, add ?cluster=true or ?sentinel=NAME.',
    ],
  ];
  const [, fix] = problems.find(([isWrong]) => isWrong) ?? [];
  if (fix) throw new ConfigurationError(fix);
  const nodes = endpoints.map(({ host, url: own }) => ({
    host,
    port: Number(own.port || (sentinel ? 26_379 : 6379)),
  }));
  return { nodes, user, usesTls, databaseNumber, isCluster, sentinel, replicas: Number(replicas ?? 0) };
}

/** The original's form, which spells out the whole name of a key. */
export interface JoinBy {
  readonly kind: 'simple' | 'json' | 'hash';
  readonly columns: readonly SelectedField[];
  readonly keys: readonly LookupKey[];
  /** Constant text, or a position in `keys`. */
  readonly pieces: readonly (string | number)[];
}

export type RedisQuery = JoinBy | (SimpleLookup & { readonly kind: 'table' });

const JOIN_BY = /^\s*select\s+(.+?)\s+from\s+[\w-]+\s*\(\s*(\w+)\s*\)\s*joinby\b\s*(.*?)[\s;]*$/is;
const PIECE = /'((?:[^']|'')*)'|([\p{L}\p{N}_]+)/gu;
const PIECES = new RegExp(`^\\s*(?:${PIECE.source})(?:\\s*\\+\\s*(?:${PIECE.source}))*\\s*$`, 'u');
const FORM = "Write it like: select tier:string as t from default(simple) joinby (region+'_'+uid)";

/** @throws ConfigurationError */
export function readRedisLookup(sql: string): RedisQuery {
  const [, list, kind = '', expression = ''] = JOIN_BY.exec(sql) ?? [];
  if (list) return readJoinBy(list, kind.toLowerCase(), expression.replace(/^\((.*)\)$/s, '$1'));
  const query = readSimpleLookup(sql);
  if (query.keys.length > 0) return { ...query, kind: 'table' };
  throw new ConfigurationError('A Redis lookup needs the whole key, as in: where (id) in (${uid})');
}

function readJoinBy(list: string, kind: string, expression: string): JoinBy {
  if (kind !== 'simple' && kind !== 'json' && kind !== 'hash')
    throw new ConfigurationError(`A Redis value is simple, json or hash. ${FORM}`);
  if (!PIECES.test(expression))
    throw new ConfigurationError(`"joinby" takes columns and quoted text, joined by "+". ${FORM}`);
  const columns = readSelectList(list);
  if (kind === 'simple' && columns.length > 1)
    throw new ConfigurationError('A simple value is one field. Select one, or use default(json).');
  const keys: LookupKey[] = [];
  const pieces = [...expression.matchAll(PIECE)].map(([, text = '', field]) =>
    field ? keys.push({ field, column: undefined }) - 1 : text.replaceAll("''", "'"),
  );
  return { kind, columns, keys, pieces };
}

export const sinkSettings = z.object({
  expireSeconds: z
    .number()
    .int()
    .min(1)
    .max(2 ** 31)
    .optional()
    .describe('Remove a hash this long after its last write. Its version is forgotten with it.'),
  keyPrefix: z.boolean().default(true).describe("Start each hash's name with `DATABASE_TABLE_`."),
  keySpelling: choice(['escaped', 'original'])
    .default('escaped')
    .describe('Whether a backslash goes before each `_` and backslash in the parts of a composite key.'),
  listKeys: z.boolean().default(true).describe("Add each hash's name to the set `DATABASE_TABLE`."),
});
