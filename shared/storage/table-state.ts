import { messageOf, Outage } from '../core/errors.ts';
import { namespaceOf, tableAddress } from '../core/namespace.ts';
import type { Flow } from '../spec/flow.ts';
import { firstKey, type ObjectStore } from './object-store.ts';
import { contentId, parseStored, storedJson } from './stored-format.ts';

/**
 * What the platform remembers of a Flow's table. It is in S3 and not in DynamoDB, so that it also lasts from one
 * `wormhole run` to the next.
 */

export const TABLE_STATE_ROOT = 'table-state/';

const FORMAT = 1;

/** One fact about one table. `subject` says which, ignoring case. */
export class TableState<Body extends object> {
  readonly #objects: ObjectStore;
  readonly #prefix: string;

  constructor(
    objects: ObjectStore,
    project: string,
    kind: 'pins' | 'columns' | 'truncates' | 'histories' | 'views',
    subject: readonly unknown[],
  ) {
    this.#objects = objects;
    this.#prefix = `${TABLE_STATE_ROOT}${project}/${kind}/${contentId(subject.join(' ').toLowerCase())}`;
  }

  get(): Promise<Body | undefined> {
    return this.#read(`${this.#prefix}.json`);
  }

  put(body: Body): Promise<void> {
    return this.#objects.put(`${this.#prefix}.json`, storedJson(FORMAT, body));
  }

  /** Gives the one that holds, which is another writer's if that came first. */
  async create(body: Body): Promise<Body> {
    const isFirst = await this.#objects.create(`${this.#prefix}.json`, storedJson(FORMAT, body));
    return isFirst ? body : ((await this.get()) ?? body);
  }

  /** For a fact that only ever rises. Each value is an object of its own, so a slow writer cannot lower it. */
  raise(digits: string, body: Body): Promise<void> {
    const greatestFirst = digits.replace(/\d/g, (digit) => String(9 - Number(digit)));
    return this.#objects.put(`${this.#prefix}/${greatestFirst}.json`, storedJson(FORMAT, body));
  }

  async greatest(): Promise<Body | undefined> {
    const key = await firstKey(this.#objects, `${this.#prefix}/`);
    return key === undefined ? undefined : this.#read(key);
  }

  async #read(key: string): Promise<Body | undefined> {
    const bytes = await this.#objects.get(key);
    return bytes && parseStored<Body>(bytes, FORMAT, key);
  }
}

/** What tells a sink's table from any other. */
export function sinkSubject({ sink }: Flow): unknown[] {
  return [tableAddress(namespaceOf(sink.namespace)), sink.schema ?? 'public'];
}

export function stateOutage(error: unknown): Outage {
  if (error instanceof Outage) return error;
  const message = `S3 did not say what is known of the table. Check the function's rights to ${TABLE_STATE_ROOT}.`;
  return new Outage('STATE_UNKNOWN', message, { transient: true, detail: messageOf(error) });
}
