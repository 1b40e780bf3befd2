import { type Address, parseKafkaKey } from '../../core/address.ts';
import { type Namespace, namespaceOf, WILDCARD } from '../../core/namespace.ts';
import { DEFAULT_PROTOCOL } from '../../core/protocol.ts';
import type { KafkaRecord } from '../../core/record.ts';
import type { Envelope } from '../../formats/format.ts';
import { type Source, topicOf } from '../../spec/source.ts';

/** How a source claims records that do not name its namespace. */

/** Which of a topic's tables a source reads. */
export class TableClaim {
  /** In lower case. Undefined if several can match. */
  readonly table: string | undefined;
  readonly #namespace: Namespace;
  /** From the database down to the table, as many of them as are given. */
  readonly #patterns: readonly (readonly string[])[];
  /** A namespace of the origin's own names its database or its schema. */
  readonly #database: string | undefined;

  constructor(source: Source) {
    const namespace = namespaceOf(source.namespace.toLowerCase());
    const parts = (source.table?.toLowerCase() ?? namespace.table).split('.');
    const namesDatabase = !source.table && namespace.system !== 'kafka' && namespace.database !== WILDCARD;
    this.#namespace = namespace;
    this.#patterns = parts.map((part) => part.split(WILDCARD));
    this.#database = namesDatabase ? namespace.database : undefined;
    this.table = parts.at(-1)?.includes(WILDCARD) ? undefined : parts.at(-1);
  }

  matches(origin: readonly string[]): boolean {
    const patterns = this.#patterns;
    if (this.#database && origin.length > 1 && !origin.slice(0, -1).includes(this.#database)) return false;
    const isTable = fits(patterns.at(-1), origin.at(-1));
    // Of two parts, the first may be the database or the schema.
    if (patterns.length === 2) return isTable && origin.slice(0, -1).some((part) => fits(patterns[0], part));
    return (
      isTable && (patterns.length === 1 || patterns.every((pattern, index) => fits(pattern, origin[index])))
    );
  }

  addressOf({ protocol, namespace, origin = [] }: Envelope): Address {
    if (namespace) return { protocol, namespace };
    const own = this.#namespace;
    const table = own.table === WILDCARD ? (origin.at(-1)?.replaceAll('.', '_') ?? WILDCARD) : own.table;
    return { protocol, namespace: { ...own, table } };
  }
}

/** `pieces` are the text between a pattern's stars. */
function fits(pieces: readonly string[] = [], text: string | undefined): boolean {
  const [first = '', ...rest] = pieces;
  const last = rest.pop();
  if (text === undefined || last === undefined) return text === first;
  let position = first.length;
  for (const piece of rest) {
    const found = text.indexOf(piece, position);
    if (found < 0) return false;
    position = found + piece.length;
  }
  return text.startsWith(first) && text.endsWith(last) && position <= text.length - last.length;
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
