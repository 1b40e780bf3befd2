import { Truncation } from '../../core/changes/truncation.ts';
import { getOrCreate, groupBy } from '../../core/collections.ts';
import { Misfit, type Outage } from '../../core/errors.ts';
import { tableAddress } from '../../core/namespace.ts';
import { isPattern } from '../../core/pattern.ts';
import { isScanned, UNKNOWN_TOPIC } from '../../core/record.ts';
import type { DecodedMessage } from '../../formats/decoded.ts';
import type { Flow, FlowDefinition } from '../../spec/flow.ts';
import { listsTable } from '../../spec/mirror.ts';
import { renamedAmong, renamesOf } from '../../spec/renames.ts';
import { originTableOf, readsTopic } from '../../spec/source.ts';
import { sinkSubject, TableState } from '../../storage/table-state.ts';
import { hasRows } from '../flow-batch.ts';
import type { AddressedDelivery } from '../route/routing.ts';
import type { SchemaPorts } from '../schemas/schema-finder.ts';

/**
 * A mirror takes a table's name and key from its messages. The first rows pin both to the sink's table, since
 * rows of a namesake, or under another key, would overwrite the wrong rows without any error.
 */

export interface Pin {
  readonly namespace?: string;
  readonly origin?: string;
  readonly topic?: string;
  readonly keys?: readonly string[];
}

/** A table's records, by whether they may be written. */
interface Admission {
  readonly keys: readonly string[] | undefined;
  readonly origin: string | undefined;
  readonly byRefusal: ReadonlyMap<Outage | undefined, AddressedDelivery[]>;
}

/** Holds the records of one of a mirror's tables against its pin. */
export class Doorkeeper {
  readonly #table: FlowDefinition;
  /** The sink's own keys, for messages that name none. */
  readonly #fallback: readonly string[] | undefined;
  readonly #takesNamesakes: boolean;
  /** The keys do not come from the messages, or no row is found by them. */
  readonly #takesAnyKey: boolean;
  readonly #refusals = new Map<string, Outage>();
  #pin: Pin | undefined;

  constructor(mirror: Flow, table: FlowDefinition) {
    const { sink } = table.flow;
    this.#table = table;
    this.#fallback = mirror.sink.keys.length > 0 ? mirror.sink.keys : undefined;
    this.#takesNamesakes = listsTable(mirror.tables?.merge, this.#name);
    this.#takesAnyKey = sink.mode === 'append' || sink.keys.length > 0;
  }

  get #name(): string {
    return this.#table.part?.table ?? '';
  }

  /** @throws if S3 fails. */
  async admit(deliveries: readonly AddressedDelivery[], ports: SchemaPorts): Promise<Admission> {
    this.#pin ??= await this.#findPin(deliveries, ports);
    // Until a row has come, a TRUNCATE says whose table this is, but only for this batch.
    const truncate = this.#pin ? undefined : deliveries.find(({ content }) => content instanceof Truncation);
    const pin = this.#pin ?? (truncate ? this.#identityOf(truncate) : {});
    const renames = renamesOf(this.#table.source.renames, originTableOf(this.#table.source));
    const keys = pin.keys ? renamedAmong(pin.keys, renames) : this.#firstClaim(deliveries)?.keys;
    this.#refusals.clear();
    const byRefusal = groupBy(
      deliveries,
      (own) => this.#namesakeRefusal(own, pin) ?? this.#keyRefusal(own, keys),
    );
    return { keys, origin: pin.origin, byRefusal };
  }

  async #findPin(
    deliveries: readonly AddressedDelivery[],
    { objects, isReadOnly }: SchemaPorts,
  ): Promise<Pin | undefined> {
    const { project, flow } = this.#table;
    const state = objects && new TableState<Pin>(objects, project, 'pins', sinkSubject(flow));
    const stored = await state?.get();
    const claim = stored ? undefined : this.#firstClaim(deliveries);
    // Only the stream knows which key its messages have.
    const isFinal = !isReadOnly && !deliveries.some(({ record }) => isScanned(record));
    return claim && state && isFinal ? state.create(claim) : (stored ?? claim);
  }

  /** That of the first record whose rows could be written. */
  #firstClaim(deliveries: readonly AddressedDelivery[]): Pin | undefined {
    const { keys: given } = this.#table.flow.sink;
    const first = deliveries.find((own) => hasRows(own) && (this.#takesAnyKey || this.#keysOf(own)));
    return first && { ...this.#identityOf(first), keys: given.length > 0 ? given : this.#keysOf(first) };
  }

  #identityOf({ address, origin, record }: AddressedDelivery): Pin {
    const { source } = this.#table;
    return {
      namespace: address && tableAddress(address.namespace),
      origin: origin?.join('.') || undefined,
      topic:
        isPattern(source.topic) &&
        record.topic !== UNKNOWN_TOPIC &&
        !isScanned(record) &&
        readsTopic(source, record.topic)
          ? record.topic
          : undefined,
    };
  }

  #keysOf({ content }: AddressedDelivery): readonly string[] | undefined {
    return (content as DecodedMessage).keyNames?.() ?? this.#fallback;
  }

  #namesakeRefusal(delivery: AddressedDelivery, pin: Pin): Outage | undefined {
    if (this.#takesNamesakes || !delivery.address) return undefined;
    const own = this.#identityOf(delivery);
    // After a move to another namespace or pattern, the old one is no rival.
    const isStillRead = {
      origin: true,
      topic: readsTopic(this.#table.source, pin.topic ?? ''),
      namespace: !own.origin && !own.topic,
    };
    const field = (['origin', 'topic', 'namespace'] as const).find(
      (name) => own[name] && pin[name] && own[name] !== pin[name] && isStillRead[name],
    );
    if (!field) return undefined;
    const qualified = (own.origin ?? own.topic ?? own.namespace ?? '').split('.').slice(-2).join('.');
    return this.#refusal(
      'TABLE_CLASH',
      `${own[field]} and ${pin[field]} would share the table ${this.#table.flow.sink.namespace}, which has the rows of ${pin[field]}. ` +
        `Give "${qualified}" another name in tables.rename, or list it in tables.exclude. If they are one table, list "${this.#name}" in tables.merge.`,
    );
  }

  #keyRefusal(delivery: AddressedDelivery, keys: readonly string[] | undefined): Outage | undefined {
    if (this.#takesAnyKey || !hasRows(delivery)) return undefined;
    const own = this.#keysOf(delivery) ?? ((delivery.content as DecodedMessage).keyNames ? undefined : keys);
    if (!own || !keys)
      return this.#refusal(
        'NO_KEY',
        `Table "${this.#name}" has no key, or its messages do not name it. List its columns in tables.keys, keep every change with tables.append, or leave it out with tables.exclude. ` +
          'A primary key in the source helps only later messages.',
      );
    if (haveSameNames(own, keys)) return undefined;
    return this.#refusal(
      'KEY_CHANGED',
      `The key of table "${this.#name}" was (${keys.join(', ')}), and a message has (${own.join(', ')}). ` +
        'If a column was renamed, add it to the source\'s "renames". Otherwise give the sink\'s table the new key, and list that in tables.keys.',
    );
  }

  #refusal(code: string, message: string): Outage {
    return getOrCreate(this.#refusals, message, () => new Misfit(code, message));
  }
}

function haveSameNames(left: readonly string[], right: readonly string[]): boolean {
  const isListed = (name: string): boolean =>
    right.includes(name) || right.some((own) => own.toLowerCase() === name.toLowerCase());
  return left.length === right.length && left.every(isListed);
}
