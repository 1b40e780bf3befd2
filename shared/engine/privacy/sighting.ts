import { RowError } from '../../core/errors.ts';
import { matchesNamespace, type Namespace, namespaceOf, tableAddress } from '../../core/namespace.ts';
import { UNKNOWN_TOPIC } from '../../core/record.ts';
import type { Format } from '../../formats/format.ts';
import { type Message, orUnreadable } from '../../formats/message.ts';
import { formatOf } from '../../formats/registry.ts';
import { carriesUms, ownAddress, ums } from '../../formats/ums/format.ts';
import { hasKeyRules, readsTopic, type Source, tableOfTopic } from '../../spec/source.ts';
import { TableClaim } from '../claims.ts';

/** A record that may be of the source. */
export interface Sighted {
  /** In lower case. */
  readonly table: string;
  /** Undefined if it is on the source's topic, and cannot be read. */
  readonly format: Format | undefined;
}

/** Tells the records of one source, whichever Flow they go to. Masks and erasures hold for all of a project's Flows. */
export class SourceWatch {
  readonly source: Source;
  readonly #namespace: Namespace;
  readonly #format: Format;
  readonly #claim: TableClaim;

  constructor(source: Source) {
    this.source = source;
    this.#namespace = namespaceOf(tableAddress(namespaceOf(source.namespace)));
    this.#format = formatOf(source);
    this.#claim = new TableClaim(source);
  }

  /** `readAs` is the format of the Flow that gets it, which is all there is to go by if its topic is unknown. */
  sight(message: Message, readAs: Format): Sighted | undefined {
    const { topic } = message.record;
    const address =
      hasKeyRules(this.source) && readsTopic(this.source, topic) ? undefined : ownAddress(message);
    const format = carriesUms(message) ? ums : this.#format;
    if (address)
      return matchesNamespace(this.#namespace, address.namespace)
        ? { table: address.namespace.table, format }
        : undefined;
    if (topic === UNKNOWN_TOPIC ? readAs !== this.#format : !readsTopic(this.source, topic)) return undefined;
    const table = this.#claim.table ?? tableOfTopic(topic);
    if (message.isTombstone) return { table, format };
    const envelope = orUnreadable(() => format.peek(message));
    if (envelope instanceof RowError) return { table, format: undefined };
    const { origin = [] } = envelope;
    return origin.length === 0 || this.#claim.matches(origin)
      ? { table: origin.at(-1) ?? table, format }
      : undefined;
  }
}
