import { type Document, ObjectId } from 'mongodb';
import { at, chunks } from '../../core/collections.ts';
import { ConfigurationError, orRowError, RowError } from '../../core/errors.ts';
import { Decimal } from '../../core/values/decimal.ts';
import type { JsonObject } from '../../core/values/json.ts';
import { valueText } from '../../core/values/text.ts';
import { type DataType, isNested, isTemporal, isText, type Present } from '../../core/values/types.ts';
import { matchDocuments, tooManyMatches } from '../documents/matching.ts';
import type { Lookup, LookupRequest, LookupTarget, Matches } from '../lookup.ts';
import { readSimpleLookup, selectedColumns } from '../simple-lookup.ts';
import { bsonOf, jsonOf } from './bson.ts';
import type { MongoConnection } from './connection.ts';

const KEYS_PER_QUERY = 500;

export function mongoLookup(target: LookupTarget, connection: MongoConnection): Lookup {
  const query = readSimpleLookup(target.sql);
  const keyFields = query.keys.map(({ column }) => column);
  const fields = [...[...query.columns, ...query.constants].map(({ field }) => field), ...keyFields];
  const operator = fields.find((field) => /(^|\.)\$/.test(field));
  if (operator)
    throw new ConfigurationError(`MongoDB would take "${operator}" for an operator. Name a field.`);

  async function find(request: LookupRequest, limit: number): Promise<JsonObject[]> {
    const constants = query.constants.map(({ field, text, kind }) => {
      const value =
        kind === 'decimal' ? (Decimal.parse(text) ?? text) : kind === 'boolean' ? text === 'true' : text;
      return { [field]: { $in: spellings(value, { kind }) } };
    });
    const filter = { $and: [keyFilter(request), ...constants] };
    const projection = Object.fromEntries(fields.map((field) => [field.split('.')[0], 1]));
    const options = { projection, limit, timeoutMS: target.timeoutMs };
    const documents = await connection.use((database) =>
      database.collection(query.table).find(filter, options).toArray(),
    );
    return documents.map((document) => jsonOf(document, target.time.timeZone) as JsonObject);
  }

  function keyFilter({ keys, keyTypes }: LookupRequest): Document {
    const spelt = keys.map((key) =>
      key.map((part, index) => spellings(part as Present, at(keyTypes, index))),
    );
    if (keyFields.length === 1) return { [at(keyFields, 0)]: { $in: spelt.flat(2) } };
    return {
      $or: spelt.map((key) => Object.fromEntries(key.map(($in, index) => [at(keyFields, index), { $in }]))),
    };
  }

  /** The BSON values that stand for a key. None is a document, so none can be an operator. */
  function spellings(value: Present, type: DataType): unknown[] {
    const text = valueText(value, type);
    if (isText(type) || isNested(type))
      return /^[0-9a-f]{24}$/.test(text) ? [text, new ObjectId(text)] : [text];
    const options = { zone: target.time.timeZone, datetimes: 'date' } as const;
    const bson = orRowError(() => bsonOf({ name: 'key', type, value }, options));
    return [
      ...(bson instanceof RowError ? [] : [bson]),
      ...(isTemporal(type) ? [text] : []),
      // To the server, the double 0.1 is not the Decimal128 0.1.
      ...(value instanceof Decimal && Decimal.parse(String(Number(text)))?.compare(value) === 0
        ? [Number(text)]
        : []),
    ];
  }

  return {
    async fetch(request) {
      const matches: Matches[] = [];
      let rowsLeft = request.maxRows;
      for (const keys of chunks(request.keys, KEYS_PER_QUERY)) {
        const documents = await find({ ...request, keys }, rowsLeft + 1);
        rowsLeft -= documents.length;
        if (rowsLeft < 0) throw tooManyMatches(request.maxRows);
        matches.push(...matchDocuments(documents, query, { ...request, keys }, target.time));
      }
      return { columns: selectedColumns(query.columns), matches };
    },
  };
}
