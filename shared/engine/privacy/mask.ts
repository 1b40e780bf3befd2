import { createHash, createHmac } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { parseKafkaKey } from '../../core/address.ts';
import type { Caution } from '../../core/changes/cautions.ts';
import type { Schema } from '../../core/changes/change.ts';
import { getOrCreate } from '../../core/collections.ts';
import { Postponed, RowError } from '../../core/errors.ts';
import type { Namespace } from '../../core/namespace.ts';
import { matchesNamespace, namespaceOf } from '../../core/namespace.ts';
import { isScanned, type KafkaRecord } from '../../core/record.ts';
import { type JsonObject, textOf } from '../../core/values/json.ts';
import { isPlaceholder, type WithPlaceholder } from '../../formats/debezium/placeholders.ts';
import { type DecodedMessage, isInsert } from '../../formats/decoded.ts';
import type { Format, RowEdit } from '../../formats/format.ts';
import { type Message, orUnreadable } from '../../formats/message.ts';
import { ownAddress } from '../../formats/ums/format.ts';
import { type MaskSettings, saltsOf } from '../../spec/mask.ts';
import { renamesOf } from '../../spec/renames.ts';
import type { Source } from '../../spec/source.ts';
import { sentRows } from './find-rows.ts';
import { misspeltIn } from './mask-check.ts';
import { editedKey, withEditedValue } from './rewrite.ts';
import { SourceWatch } from './sighting.ts';

type Fates = ReadonlyMap<string, 'dropped' | 'text'>;

const MAX_TABLES = 1000;
const WITHHELD_VALUE = Buffer.from('(withheld)');

/** Drops and hashes the columns of one source, in the record itself. So nothing that is given the record can store them. */
export class Mask {
  readonly #watch: SourceWatch;
  readonly #settings: MaskSettings;
  /** By salt. */
  readonly #fingerprints: ReadonlyMap<string | undefined, string>;
  readonly #cautions = new WeakMap<Schema, Map<string, Caution[]>>();
  readonly #fates = new LRUCache<string, Fates>({ max: MAX_TABLES });

  constructor(source: Source) {
    this.#watch = new SourceWatch(source);
    this.#settings = source.mask ?? {};
    this.#fingerprints = new Map(
      saltsOf(this.#settings).flatMap((salt) => (salt ? [[salt, fingerprintOf(salt)]] : [])),
    );
  }

  /** The same record if the mask is not for it, `unreadable` if it may be, and an error if it is but cannot be masked. */
  apply(message: Message, readAs: Format): KafkaRecord | RowError | 'unreadable' {
    const { record } = message;
    const sighted = record.erased && !record.erased.rows ? undefined : this.#watch.sight(message, readAs);
    if (!sighted) return record;
    const { table, format } = sighted;
    if (!format) return 'unreadable';
    const fates = new Map(this.#fatesIn(table));
    for (const name of record.hashed ?? []) if (fates.get(name) === 'text') fates.delete(name);
    if (fates.size === 0) return record;
    return orUnreadable(() => this.#masked(message, format, fates));
  }

  /** For a message as it came, of which `content` is the masked reading. It is asked once for each set of columns. */
  cautionsOn(message: Message, readAs: Format, content: DecodedMessage): readonly Caution[] {
    const { record } = message;
    const { table, format } =
      (!record.hashed && !isScanned(record) && isInsert(content) && this.#watch.sight(message, readAs)) || {};
    if (table === undefined || !format) return [];
    const byTable = getOrCreate(this.#cautions, content.columns, () => new Map<string, Caution[]>());
    return getOrCreate(byTable, table, () => {
      const rows = sentRows((edit) => format.edit(message.value.body, edit));
      const columns = [
        ...new Set(rows.flatMap(({ cells }) => Object.keys(cells).map((name) => name.toLowerCase()))),
      ];
      return misspeltIn(this.#watch.source, { table, columns, isSparse: content.columns.absent === 'null' });
    });
  }

  /** What becomes of a column of the table that has this namespace. */
  fateOf(namespace: Namespace, column: string): ReturnType<RowEdit['fateOf']> {
    const isOwn = matchesNamespace(namespaceOf(this.#watch.source.namespace), namespace);
    return isOwn ? this.#fatesIn(namespace.table.toLowerCase()).get(column.toLowerCase()) : undefined;
  }

  /** Whether it changes one of these columns, which are in lower case, in that table. */
  changesAny(table: string, columns: readonly string[]): boolean {
    const fates = this.#fatesIn(table);
    return columns.some((name) => fates.has(name));
  }

  /** Each hash that a value may have been stored as, beginning with the one that it gets now. */
  hashesOf(text: string): string[] {
    return saltsOf(this.#settings).map((salt) => String(this.#hashOf(text, salt)));
  }

  /** Whether `hashesOf` covers the salt that has this fingerprint. */
  knowsSalt(fingerprint: string): boolean {
    return [...this.#fingerprints.values()].includes(fingerprint);
  }

  #masked(message: Message, format: Format, fates: Fates): KafkaRecord {
    const [secrets, { salt }] = [new Set<string>(), this.#settings];
    const fateOf: RowEdit['fateOf'] = (column) => fates.get(column.toLowerCase());
    const row = (cells: JsonObject): JsonObject =>
      Object.fromEntries(
        Object.entries(cells).flatMap(([name, cell]) => {
          const fate = fateOf(name);
          if (fate && cell !== null) secrets.add(textOf(cell));
          return fate === 'dropped' ? [] : [[name, fate ? this.#hashOf(cell, salt) : cell]];
        }),
      );
    const record = withEditedValue(message, format, { row, fateOf });
    const [hashed, dropped] = [namesWith('text', fates), namesWith('dropped', fates)];
    const fingerprint = hashed.length > 0 && this.#fingerprints.get(salt);
    return {
      ...record,
      key:
        record.key && (editedKey(message, { row, fateOf }) ?? this.#bareKey(message, format, fates, secrets)),
      headers: record.headers.filter(({ value }) => !secrets.has(value.toString())),
      hashed: [...(record.hashed ?? []), ...hashed],
      ...(dropped.length > 0 && { dropped: [...new Set([...(record.dropped ?? []), ...dropped])] }),
      ...(fingerprint && { salts: [...(record.salts ?? []), fingerprint] }),
    };
  }

  /** A key of one value does not name its column, so it is known by being that of a masked cell. */
  #bareKey(message: Message, format: Format, fates: Fates, secrets: ReadonlySet<string>): Buffer | null {
    const { key } = message.record;
    if (ownAddress(message) && !secrets.has(String(key))) return key;
    if (message.isTombstone && !format.readsTombstones) return null;
    const text = String(key).replace(/^"(.*)"$/s, '$1');
    const { key: column = '' } = this.#watch.source as { key?: string };
    return secrets.has(text) || fates.has(column.toLowerCase())
      ? Buffer.from(String(this.#hashOf(text, this.#settings.salt)))
      : key;
  }

  /** An empty text and a placeholder say that there is no value, which a hash would hide. */
  #hashOf(cell: unknown, salt: string | undefined): unknown {
    if (cell === null || cell === '' || isPlaceholder(cell, this.#watch.source as WithPlaceholder))
      return cell;
    return (salt ? createHmac('sha256', salt) : createHash('sha256')).update(textOf(cell)).digest('hex');
  }

  /** A column is masked under each of the names that it has had. */
  #fatesIn(table: string): Fates {
    return getOrCreate(this.#fates, table, (): Fates => {
      const renames = [...renamesOf(this.#watch.source.renames, table)].map((pair) =>
        pair.map((own) => own.toLowerCase()),
      );
      const namesIn = (listed: readonly string[] = []): string[] =>
        listed
          .map((name) => name.toLowerCase())
          .flatMap((name) =>
            name.startsWith(`${table}.`) ? name.slice(table.length + 1) : name.includes('.') ? [] : name,
          )
          .flatMap((name) => [name, ...renames.filter((pair) => pair.includes(name)).flat()]);
      return new Map([
        ...namesIn(this.#settings.hash).map((name) => [name, 'text'] as const),
        ...namesIn(this.#settings.drop).map((name) => [name, 'dropped'] as const),
      ]);
    });
  }
}

function namesWith(fate: 'dropped' | 'text', fates: Fates): string[] {
  return [...fates].flatMap(([name, own]) => (own === fate ? name : []));
}

/** An empty text is never hashed, so this is no value's hash. */
function fingerprintOf(salt: string): string {
  return createHmac('sha256', salt).digest('base64url').slice(0, 8);
}

/**
 * What is stored of a record that cannot be masked: its place in Kafka, and why.
 * @throws if it only waits for its registry. It cannot be parked as it is, so its batch has to stay in Kafka.
 */
export function withheld(message: Message, fault: RowError): { record: KafkaRecord; content: RowError } {
  if (fault instanceof Postponed && !fault.isUnknown)
    throw new Error(
      `A source has a mask, so its records wait in Kafka until they can be read. ${fault.message}`,
    );
  const { record } = message;
  const reason = `The source has a mask, which cannot be applied to this message, so only Kafka has it. Send it again, and discard this. ${fault.message}`;
  return {
    record: {
      ...record,
      key: record.key && parseKafkaKey(String(record.key)) ? record.key : null,
      value: WITHHELD_VALUE,
      headers: [],
    },
    content: new RowError('WITHHELD', reason),
  };
}
