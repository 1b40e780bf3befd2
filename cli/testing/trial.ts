import type { Caution } from '../../shared/core/changes/cautions.ts';
import { getOrCreate } from '../../shared/core/collections.ts';
import { ConfigurationError } from '../../shared/core/errors.ts';
import { type Namespace, namespaceOf, tableAddress } from '../../shared/core/namespace.ts';
import type { KafkaRecord } from '../../shared/core/record.ts';
import { cautionsFor } from '../../shared/engine/cautions.ts';
import { compileFlow } from '../../shared/engine/compile-flow.ts';
import type { CompiledFlow } from '../../shared/engine/compiled-flow.ts';
import { addCounts, type Counts, zeroCounts } from '../../shared/engine/counts.ts';
import type { FlowPorts } from '../../shared/engine/flow-ports.ts';
import { dispatchBatch } from '../../shared/engine/route/dispatch.ts';
import { FlowIndex } from '../../shared/engine/route/flow-index.ts';
import { runFlow } from '../../shared/engine/run-flow.ts';
import type { ErrorRow } from '../../shared/engine/views/operators/faults.ts';
import { View } from '../../shared/engine/views/view.ts';
import { momentMs } from '../../shared/spec/fields.ts';
import { type FlowDefinition, isMirror } from '../../shared/spec/flow.ts';
import { isRegistry } from '../../shared/spec/instance.ts';
import type { ObjectStore } from '../../shared/storage/object-store.ts';
import type { Failure, SetAsideRecord } from '../../shared/storage/set-aside.ts';
import { type Connect, Connections } from '../../shared/stores/connections.ts';
import type { Extensions } from '../../shared/stores/extensions/host.ts';
import { memoryState } from '../../shared/stores/memory-state.ts';
import { MemoryTable } from './memory-table.ts';
import type { TestCase } from './schema.ts';
import { memoryObjects, stubbedLookup, stubbedSecrets } from './stubs.ts';

/** One run of a Flow through the real pipeline, from empty tables in memory. */
export class Trial {
  readonly counts: Counts = zeroCounts();
  /** By a mirror's names for them. A Flow of one table has it under the empty name. */
  readonly tables = new Map<string, MemoryTable>();
  readonly deadLetters: Failure[] = [];
  parked: SetAsideRecord[] = [];
  /** Those that a view has by now. */
  errorRows: readonly ErrorRow[] = [];
  readonly cautions = new Set<Caution>();
  unmatched = 0;
  /** Some updates leave out unchanged values, which the platform therefore keeps in order. */
  hasPartialRows = false;
  readonly #flow: CompiledFlow;
  readonly #ports: FlowPorts & { readonly objects: ObjectStore };
  readonly #untilMs: number;
  #nowMs: number;
  readonly #bySink = new Map<string, MemoryTable>();

  constructor(definition: FlowDefinition, test: TestCase, extensions: Extensions) {
    this.#nowMs = momentMs(test.now);
    this.#untilMs = momentMs(test.until ?? test.now);
    const clock = { now: () => this.#nowMs, sleep: async () => {} };
    const viewState = memoryState(clock);
    const connect: Connect = async (instance, database) => {
      if (isRegistry(instance))
        throw new ConfigurationError(
          'A test reaches no schema registry. Give it messages in JSON, or plain rows.',
        );
      return {
        sink: (target) => this.#tableAt(target.namespace).sink(target),
        lookup: (target) =>
          stubbedLookup(`${instance.system}.${instance.name}.${database}`, target, test.lookups),
        viewState: () => viewState,
        close: async () => {},
      };
    };
    this.#flow = compileFlow(definition, 'test');
    if (definition.flow.view) this.tables.set('', this.#tableAt(namespaceOf(definition.flow.sink.namespace)));
    this.#ports = {
      connections: new Connections(connect, clock),
      clock,
      extensions,
      objects: memoryObjects(),
      secrets: stubbedSecrets(test.secrets),
    };
  }

  /** The last batch, after which the clock runs on. */
  async feed(records: readonly KafkaRecord[]): Promise<this> {
    await this.#deliver(records);
    if (!(this.#flow instanceof View)) return this;
    this.#nowMs = Math.max(this.#nowMs, this.#untilMs);
    await (await this.#flow.upkeep(this.#ports)).catchUp(this.parked.length === 0);
    this.errorRows = await this.#flow.errorRows(this.#ports, '', Number.MAX_SAFE_INTEGER);
    return this;
  }

  async #deliver(records: readonly KafkaRecord[]): Promise<void> {
    const routing = await dispatchBatch(records, new FlowIndex([this.#flow]), this.#ports);
    for (const rows of routing.unmatched.values()) this.unmatched += rows;
    for (const [flow, deliveries] of await this.#flow.shareOut(
      routing.deliveries.get(this.#flow) ?? [],
      this.#ports,
    )) {
      const { part, flow: settings } = flow.definition;
      if (!isMirror(settings) && !flow.stateSink)
        this.tables.set(part?.table ?? '', this.#tableAt(namespaceOf(settings.sink.namespace)));
      const batch = await runFlow(flow, deliveries, this.#ports, { mustWait: async () => false });
      addCounts(this.counts, batch.counts());
      this.deadLetters.push(...batch.toSetAside('dead-letters').flatMap(({ failures }) => failures));
      this.parked.push(...batch.toSetAside('parked'));
      for (const caution of cautionsFor(flow, batch.cautions)) this.cautions.add(caution);
      this.hasPartialRows ||= batch.hasPartialRows;
    }
  }

  /** As the platform would, it tries again what had to wait for a later record. */
  async feedAll(batches: readonly (readonly KafkaRecord[])[]): Promise<this> {
    for (const batch of batches) await this.#deliver(batch);
    return this.feed(this.parked.splice(0).map(({ record }) => record));
  }

  #tableAt(namespace: Namespace): MemoryTable {
    return getOrCreate(this.#bySink, tableAddress(namespace), () => new MemoryTable());
  }
}
