import { type Address, parseKafkaKey } from '../core/address.ts';
import { type Namespace, namespaceOf, WILDCARD } from '../core/namespace.ts';
import { isPattern, matchesTable } from '../core/pattern.ts';
import { DEFAULT_PROTOCOL } from '../core/protocol.ts';
import type { KafkaRecord } from '../core/record.ts';
import type { Envelope } from '../formats/format.ts';
import { type Source, topicOf } from '../spec/source.ts';

/** How a source claims records that do not name its namespace. */

/** Which of a topic's tables a source reads. */
export class TableClaim {
  /** In lower case. Undefined if several can match. */
  readonly table: string | undefined;
  readonly #namespace: Namespace;
  readonly #pattern: string;
  /** A namespace of the origin's own names its database or its schema. */
  readonly #database: string | undefined;

  constructor(source: Source) {
    const namespace = namespaceOf(source.namespace.toLowerCase());
    const pattern = source.table?.toLowerCase() ?? namespace.table;
    const table = pattern.split('.').at(-1);
    const namesDatabase = !source.table && namespace.system !== 'kafka' && namespace.database !== WILDCARD;
    this.#namespace = namespace;
    this.#pattern = pattern;
    this.#database = namesDatabase ? namespace.database : undefined;
    this.table = isPattern(table) ? undefined : table;
  }

  matches(origin: readonly string[]): boolean {
    if (this.#database && origin.length > 1 && !origin.slice(0, -1).includes(this.#database)) return false;
    return matchesTable(this.#pattern, origin);
  }

  addressOf({ protocol, namespace, origin = [] }: Envelope): Address {
    if (namespace) return { protocol, namespace };
    const own = this.#namespace;
    const table = own.table === WILDCARD ? (origin.at(-1)?.replaceAll('.', '_') ?? WILDCARD) : own.table;
    return { protocol, namespace: { ...own, table } };
  }
}

/** The original's rules: the default key, then a rule for the whole topic, then one for this key. */
export function renamedAddress(source: Source, { key }: KafkaRecord): Address | undefined {
  if (source.useDefaultKey)
    return { protocol: DEFAULT_PROTOCOL, namespace: namespaceOf(source.namespace.toLowerCase()) };
  const topic = topicOf(source);
  const rules = source.renameKeyConfig?.filter(({ topicName = topic }) => topicName === topic) ?? [];
  const rule =
    rules.find(({ originKey }) => !originKey) ?? rules.find(({ originKey }) => originKey === key?.toString());
  return rule && parseKafkaKey(rule.renameKey);
}
