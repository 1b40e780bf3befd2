import { ConfigurationError, Outage } from '../core/errors.ts';
import { type Namespace, namespaceOf } from '../core/namespace.ts';
import { UNKNOWN_TOPIC } from '../core/record.ts';
import { TIME_FIELD } from '../core/row.ts';
import type { TimeSettings } from '../core/values/datetime.ts';
import type { Column } from '../core/values/types.ts';
import type { ChangeFormat } from '../formats/change-format.ts';
import { Decoder } from '../formats/decoder.ts';
import { changeFormatOf } from '../formats/registry.ts';
import { type AnyDefinition, type FlowDefinition, isBackup } from '../spec/flow.ts';
import { type Source, timeSettingsOf, topicOf } from '../spec/source.ts';
import { type FlowPlan, planFlow } from './flow-plan.ts';
import type { IncomingRecord } from './incoming-record.ts';
import { TableClaim } from './route/claims.ts';
import { createStep } from './steps/create-step.ts';
import type { Step, StepPorts } from './steps/step.ts';

/** What routing needs to know of a Flow of any kind. */
export class Reader<Definition extends AnyDefinition = AnyDefinition> {
  readonly definition: Definition;
  readonly revision: string;
  readonly source: Namespace;
  readonly topic: string | undefined;
  readonly time: TimeSettings;
  /** Equal for Flows that read a message in the same way, and so can share one decoding. */
  readonly decodingKey: string;
  readonly format: Source['format'];
  readonly decoder: Decoder;
  readonly changeFormat: ChangeFormat | undefined;
  readonly claim: TableClaim;
  /** A routing Flow, which takes whole messages of every protocol. */
  readonly forwards: boolean;
  /** For a backup, the declared sources that it covers. */
  readonly #within: readonly Reader[];

  constructor(definition: Definition, revision: string) {
    // Backups all index by UTC, so that a Job knows what it will find whichever of them stored a record.
    const source = isBackup(definition) ? { ...definition.source, timeZone: 'UTC' } : definition.source;
    const { namespace: _namespace, topic: _topic, ...decoding } = source;
    this.definition = definition;
    this.revision = revision;
    this.source = namespaceOf(definition.flow.source);
    this.topic = topicOf(source);
    this.time = timeSettingsOf(source);
    this.decodingKey = JSON.stringify(decoding);
    this.format = source.format;
    this.decoder = new Decoder(definition.source, this.time);
    this.changeFormat = changeFormatOf(source.format);
    this.claim = new TableClaim(source);
    this.forwards = definition.flow.kind === 'routing';
    const within = (isBackup(definition) && definition.within) || [];
    this.#within = within.map((own) => new Reader({ ...definition, source: own, within: [] }, revision));
  }

  /** A backup files a record by its event time and notes its epoch, and only the record's own source knows those. */
  readerOf(incoming: IncomingRecord): Reader {
    const { topic } = incoming.record;
    const owns = ({ topic: own = topic, changeFormat, claim }: Reader): boolean => {
      if (topic !== UNKNOWN_TOPIC && own.toLowerCase() !== topic.toLowerCase()) return false;
      const envelope = changeFormat && incoming.envelopeIn(changeFormat);
      return !changeFormat || (envelope?.kind === 'rows' && claim.matches(envelope.origin));
    };
    return this.#within.find(owns) ?? this;
  }
}

/** One revision of a Flow. Its steps are compiled when its first rows come, and once per schema. */
export class CompiledFlow extends Reader<FlowDefinition> {
  /** Why it parks all its rows without trying them, if it does. */
  readonly hold: Outage | undefined;
  /** False if the sink's `ums_ts_` stays that of a row's insert, and so says nothing of its last change. */
  readonly updatesEventTime: boolean;
  #steps: Step[] | undefined;
  // The decoder's cache of schemas is bounded, and that bounds this one.
  readonly #plans = new WeakMap<readonly Column[], FlowPlan>();

  constructor(definition: FlowDefinition, revision: string, refusal?: string) {
    super(definition, revision);
    const paused = definition.flow.paused
      ? new Outage('PAUSED', 'The Flow is paused. Its rows land when it is resumed.')
      : undefined;
    this.updatesEventTime = !String(definition.flow.sink.neverUpdate).toLowerCase().includes(TIME_FIELD);
    this.hold = refusal ? new Outage('INVALID_FLOW', refusal) : paused;
  }

  async steps(ports: StepPorts): Promise<readonly Step[]> {
    this.#steps ??= await Promise.all(
      this.definition.flow.steps.map((step) => createStep(step, this.definition, ports)),
    );
    return this.#steps;
  }

  async plan(schema: readonly Column[], ports: StepPorts): Promise<FlowPlan> {
    const { flow } = this.definition;
    const plan = this.#plans.get(schema) ?? (await planFlow(flow, await this.steps(ports), schema));
    // A misfit with a lookup's columns may be mended in the store, without a new revision of the Flow.
    const mayHeal = plan.wholeRows instanceof ConfigurationError && flow.steps.some(({ lookup }) => lookup);
    if (!mayHeal) this.#plans.set(schema, plan);
    return plan;
  }

  forget(schema: readonly Column[]): void {
    this.#plans.delete(schema);
  }
}
