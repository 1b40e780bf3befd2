import { isSparse } from '../../core/changes/partial-rows.ts';
import { at, getOrCreate, groupBy, lastResult } from '../../core/collections.ts';
import { asOutage } from '../../core/errors.ts';
import { matchesNamespace, namespaceOf } from '../../core/namespace.ts';
import { type MirrorPart, storedName } from '../../spec/mirror.ts';
import { readsTopic } from '../../spec/source.ts';
import { CompiledFlow, type FlowShare } from '../compiled-flow.ts';
import { hasRows } from '../flow-batch.ts';
import type { FlowPorts, SinkOptions, StateSink } from '../flow-ports.ts';
import type { AddressedDelivery } from '../route/routing.ts';
import type { InputUse, Sighting } from './input-sink.ts';
import { defineInput, type NamedInput, namedInputs } from './inputs.ts';
import type { ErrorRow } from './operators/faults.ts';
import type { ViewState } from './state.ts';
import type { Upkeep } from './upkeep.ts';

/** A Stream without a view never pays for loading the SQL engine. */
const loadEngine = (): Promise<typeof import('./engine.ts')> => import('./engine.ts');

/** It writes nothing itself. Each input has a Flow, which parks and counts alone, and whose sink is the view's state. */
export class View extends CompiledFlow {
  readonly #inputs: readonly NamedInput[] = namedInputs(this.definition);
  readonly #flows = new Map<string, ViewInput>();
  /** The schemas that the state has been told of. */
  readonly #known = new WeakSet<object>();
  #state: ViewState | undefined;

  async state(): Promise<ViewState> {
    const { ViewState } = await loadEngine();
    this.#state ??= new ViewState(this);
    return this.#state;
  }

  async upkeep(ports: FlowPorts, options?: SinkOptions): Promise<Upkeep> {
    return new (await loadEngine()).Upkeep(await this.state(), ports, options);
  }

  /** In order of id. @throws Outage */
  async errorRows(
    ports: FlowPorts,
    afterId: string,
    limit: number,
  ): Promise<(ErrorRow & { readonly id: string })[]> {
    const { errorRowsOf } = await loadEngine();
    return (await (await this.state()).read(ports, (session) => errorRowsOf(session, afterId, limit))) ?? [];
  }

  override async shareOut(deliveries: readonly AddressedDelivery[], ports: FlowPorts): Promise<FlowShare[]> {
    const shares = this.byInput(deliveries);
    // The writes meet whatever has gone wrong here again, and park their rows.
    if (!this.parksAll) await this.#introduce(shares, ports).catch(() => {});
    return shares;
  }

  /** The same shares, of which the state is not told. */
  byInput(deliveries: readonly AddressedDelivery[]): (readonly [ViewInput, readonly AddressedDelivery[]])[] {
    return [...groupBy(deliveries, this.#placer())].flatMap(([input, own]) => [...this.#byKeys(input, own)]);
  }

  override part(part: MirrorPart | undefined): CompiledFlow {
    const input = this.#inputs.find(({ name }) => name === part?.table);
    return input ? this.#flowOf(input, input.keys ?? part?.keys ?? []) : this;
  }

  override holderOn(topic: string): string {
    return storedName({ flow: this.definition.flow.name, table: this.#onTopic(topic).name });
  }

  /** Records that look alike share their address. */
  #placer(): (delivery: AddressedDelivery) => NamedInput {
    const known = new Map<object | string, NamedInput>();
    return ({ address, record }) =>
      getOrCreate(known, address ?? record.topic, () => {
        const named =
          address &&
          this.#inputs.find(({ source }) => matchesNamespace(namespaceOf(source), address.namespace));
        return named ?? this.#onTopic(record.topic);
      });
  }

  #onTopic(topic: string): NamedInput {
    return this.#inputs.find(({ declared }) => readsTopic(declared, topic)) ?? at(this.#inputs, 0);
  }

  /** A record without rows, such as a TRUNCATE, names no key, and goes with those that do. */
  #byKeys(
    input: NamedInput,
    deliveries: readonly AddressedDelivery[],
  ): Map<ViewInput, readonly AddressedDelivery[]> {
    if (input.keys) return new Map([[this.#flowOf(input, input.keys), deliveries]]);
    const flowFor = lastResult((names: readonly string[] | undefined) =>
      this.#flowOf(input, names?.map((name) => name.toLowerCase()) ?? []),
    );
    const usual = flowFor(deliveries.find(hasRows)?.content.keyNames?.());
    return groupBy(deliveries, (delivery) =>
      hasRows(delivery) ? flowFor(delivery.content.keyNames?.()) : usual,
    );
  }

  #flowOf(input: NamedInput, given: readonly string[]): ViewInput {
    const keys = given.toSorted();
    return getOrCreate(
      this.#flows,
      JSON.stringify([input.name, keys]),
      () => new ViewInput(this, input, keys),
    );
  }

  /** All the inputs' columns are learnt before any rows are written, so that none waits for another of the same batch. */
  async #introduce(
    shares: readonly (readonly [ViewInput, readonly AddressedDelivery[]])[],
    ports: FlowPorts,
  ): Promise<void> {
    const [sightings, schemas]: [Sighting[], object[]] = [[], []];
    for (const [flow, deliveries] of shares)
      for (const schema of new Set(deliveries.filter(hasRows).map(({ content }) => content.columns))) {
        const plan = await flow.plan(schema, ports).catch(asOutage);
        if (plan instanceof Error || plan.wholeRows instanceof Error || this.#known.has(plan)) continue;
        sightings.push({
          ...flow.use,
          columns: plan.wholeRows.output.shape.columns,
          isSparse: isSparse(schema),
        });
        schemas.push(plan);
      }
    if (sightings.length === 0) return;
    await (await loadEngine()).introduce(await this.state(), sightings, ports);
    for (const schema of schemas) this.#known.add(schema);
  }
}

class ViewInput extends CompiledFlow {
  readonly use: InputUse;
  override readonly stateSink: StateSink;

  constructor(view: View, input: NamedInput, keys: readonly string[]) {
    super(defineInput(view.definition, input, keys), view.revision, view.parksAll, view);
    this.use = { name: input.name, keys, history: input.history };
    this.stateSink = {
      open: async (ports, options) => {
        const [{ InputSink }, state] = [await loadEngine(), await view.state()];
        return (repair) => new InputSink(state, this.use, ports, { ...options, repair });
      },
      finish: async (ports, options) =>
        options.isBackfill ? undefined : (await view.upkeep(ports, options)).afterBatch(),
    };
  }
}
