import { type Document, ObjectId } from 'mongodb';
import { at, chunks } from '../../core/collections.ts';
import { ConfigurationError, orRowError, RowError } from '../../core/errors.ts';
import { Decimal } from '../../core/values/decimal.ts';
import type { JsonObject } from '../../core/values/json.ts';
import { valueText } from '../../core/values/text.ts';
import { type DataType, isNested, isTemporal, isText, type Present } from '../../core/values/types.ts';
import { matchDocuments, tooManyMatches } from '../documents/matching.ts';
import type { Lookup, LookupRequest, LookupResult, LookupTarget, Matches } from '../lookup.ts';
import { readSimpleLookup, type SimpleLookup, selectedColumns } from '../simple-lookup.ts';
import { bsonOf, jsonOf } from './bson.ts';
import type { MongoConnection } from './connection.ts';

const KEYS_PER_QUERY = 500;

export class MongoLookup implements Lookup {
  readonly #target: LookupTarget;
  readonly #query: SimpleLookup;
  readonly #fields: readonly string[];
  readonly #connection: MongoConnection;

  constructor(target: LookupTarget, connection: MongoConnection) {
    this.#target = target;
    this.#query = readSimpleLookup(target.sql);
    this.#connection = connection;
    const { columns, keys, constants } = this.#query;
    this.#fields = [
      ...[...columns, ...constants].map(({ field }) => field),
      ...keys.map(({ column }) => column),
    ];
    const operator = this.#fields.find((field) => /(^|\.)\$/.test(field));
    if (operator)
      throw new ConfigurationError(`MongoDB would take "${operator}" for an operator. Name a field.`);
  }

  async fetch(request: LookupRequest): Promise<LookupResult> {
    const matches: Matches[] = [];
    let rowsLeft = request.maxRows;
    for (const keys of chunks(request.keys, KEYS_PER_QUERY)) {
      const documents = await this.#find({ ...request, keys }, rowsLeft + 1);
      rowsLeft -= documents.length;
      if (rowsLeft < 0) throw tooManyMatches(request.maxRows);
      matches.push(...matchDocuments(documents, this.#query, { ...request, keys }, this.#target.time));
    }
    return { columns: selectedColumns(this.#query.columns), matches };
  }

  async #find(request: LookupRequest, limit: number): Promise<JsonObject[]> {
    const constants = this.#query.constants.map(({ field, text, kind }) => {
      const value =
        kind === 'decimal' ? (Decimal.parse(text) ?? text) : kind === 'boolean' ? text === 'true' : text;
      return { [field]: { $in: this.#spellings(value, { kind }) } };
    });
    const filter = { $and: [this.#keyFilter(request), ...constants] };
    const projection = Object.fromEntries(this.#fields.map((field) => [field.split('.')[0], 1]));
    const options = { projection, limit, timeoutMS: this.#target.timeoutMs };
    const documents = await this.#connection.use((database) =>
      database.collection(this.#query.table).find(filter, options).toArray(),
    );
    return documents.map((document) => jsonOf(document, this.#target.time.timeZone) as JsonObject);
  }

  #keyFilter({ keys, keyTypes }: LookupRequest): Document {
    const columns = this.#query.keys.map(({ column }) => column);
    const spelt = keys.map((key) =>
      key.map((part, index) => this.#spellings(part as Present, at(keyTypes, index))),
    );
    if (columns.length === 1) return { [at(columns, 0)]: { $in: spelt.flat(2) } };
    return {
      $or: spelt.map((key) => Object.fromEntries(key.map(($in, index) => [at(columns, index), { $in }]))),
    };
  }

  /** The BSON values that stand for a key. None is a document, so none can be an operator. */
  #spellings(value: Present, type: DataType): unknown[] {
    const text = valueText(value, type);
    if (isText(type) || isNested(type))
      return /^[0-9a-f]{24}$/.test(text) ? [text, new ObjectId(text)] : [text];
    const options = { zone: this.#target.time.timeZone, datetimes: 'date' } as const;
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
}
