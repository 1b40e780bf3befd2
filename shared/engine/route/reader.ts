import { RowError } from '../../core/errors.ts';
import {
  bySpecificity,
  formatNamespace,
  type Namespace,
  namespaceOf,
  WILDCARD,
} from '../../core/namespace.ts';
import { isPattern } from '../../core/pattern.ts';
import { UNKNOWN_TOPIC } from '../../core/record.ts';
import type { TimeSettings } from '../../core/values/datetime.ts';
import { Decoder } from '../../formats/decoder.ts';
import type { Format } from '../../formats/format.ts';
import { type Message, orUnreadable } from '../../formats/message.ts';
import { formatOf } from '../../formats/registry.ts';
import { ownAddress } from '../../formats/ums/format.ts';
import { type AnyDefinition, isBackup } from '../../spec/flow.ts';
import { findRegistry } from '../../spec/instance.ts';
import { readsTopic, type Source, tableOfTopic, timeSettingsOf, topicOf } from '../../spec/source.ts';
import { TableClaim } from '../claims.ts';
import { Mask } from '../privacy/mask.ts';
import { type RegistryUse, registryUse } from '../schemas/prepare.ts';

/** What routing needs to know of a Flow of any kind. */
export class Reader<Definition extends AnyDefinition = AnyDefinition> {
  readonly definition: Definition;
  readonly revision: string;
  readonly source: Namespace;
  readonly topic: string | undefined;
  readonly time: TimeSettings;
  /** Equal for Flows that read a message in the same way, and so can share one decoding. */
  readonly decodingKey: string;
  readonly format: Format;
  readonly decoder: Decoder;
  readonly registry: RegistryUse | undefined;
  readonly claim: TableClaim;
  readonly masks: readonly Mask[];
  /** A routing Flow, which takes whole messages of every protocol. */
  readonly forwards: boolean;
  readonly isBackup: boolean;
  /** The Flow that gets what this reads: itself, unless it is one facet of a wildcard or of a view. */
  readonly owner: Reader;
  /** Itself, and a facet for each source that it covers. Of those that want a record, the first takes it. */
  readonly facets: readonly Reader[];
  /** For a backup, the declared sources on its topic. */
  readonly #within: readonly Reader[];

  constructor(definition: Definition, revision: string, owner?: Reader) {
    // Backups all index by UTC, so that a Job knows what it will find whichever of them stored a record.
    const source = isBackup(definition) ? { ...definition.source, timeZone: 'UTC' } : definition.source;
    const { namespace: _namespace, topic: _topic, ...decoding } = source;
    this.definition = definition;
    this.revision = revision;
    this.source = namespaceOf(definition.flow.source);
    this.topic = topicOf(source);
    this.time = timeSettingsOf(source);
    this.format = formatOf(source);
    const instance = findRegistry(definition.instances ?? [], source.registry);
    this.registry = instance && registryUse(definition.project, instance, this.format.readsKeys ?? false);
    this.decodingKey = JSON.stringify([decoding, this.registry?.key, definition.masked]);
    this.masks = (definition.masked ?? []).map((own) => new Mask(own));
    this.decoder = new Decoder(definition.source, this.time);
    this.claim = new TableClaim(source);
    this.forwards = definition.flow.kind === 'routing';
    this.isBackup = isBackup(definition);
    const within = (isBackup(definition) && definition.within) || [];
    this.#within = within
      .toSorted(bySpecificity)
      .map((own) => new Reader({ ...definition, source: own, within: [], covers: [] }, revision));
    this.owner = owner ?? this;
    const covered = (definition.covers ?? []).map((own) => this.#facetOf(own));
    this.facets = this.isBackup ? [this, ...covered] : [...covered, this];
  }

  #facetOf(source: Source): Reader {
    const flow = { ...this.definition.flow, source: source.namespace };
    return new Reader(
      { ...this.definition, flow, source, within: [], covers: [] },
      this.revision,
      this.owner,
    );
  }

  /** Where messages do not name their table, each topic of a pattern is one table. */
  on(topic: string): Reader {
    const table = tableOfTopic(topic);
    const goesByTopic = isPattern(this.topic) && this.format.tableFrom === 'topic' && !this.isBackup;
    if (!goesByTopic || this.source.table !== WILDCARD || topic === UNKNOWN_TOPIC || table === '')
      return this;
    return this.#facetOf({
      ...this.definition.source,
      namespace: formatNamespace({ ...this.source, table }),
    });
  }

  /** Those that it may read a record with. */
  get registries(): RegistryUse[] {
    return [this, ...this.#within].flatMap(({ registry }) => registry ?? []);
  }

  /** Whether it is a backup that covers other sources than its own. */
  get isWide(): boolean {
    return this.#within.length > 0;
  }

  /** A backup files a record by its event time and notes its epoch, and only the record's own source knows those. */
  readerOf(message: Message): Reader {
    if (!this.isWide || ownAddress(message)) return this;
    const { topic } = message.record;
    const owns = ({ definition, format, claim, registry }: Reader): boolean => {
      if (topic !== UNKNOWN_TOPIC && !readsTopic(definition.source, topic)) return false;
      if (format.tableFrom !== 'origin') return true;
      const envelope = orUnreadable(() => format.peek(message.through(registry?.key)));
      return !(envelope instanceof RowError) && !envelope.isControl && claim.matches(envelope.origin ?? []);
    };
    return this.#within.find(owns) ?? this;
  }
}
