import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { getOrCreate } from '../../core/collections.ts';
import { Outage, RowError } from '../../core/errors.ts';
import { tableAddress } from '../../core/namespace.ts';
import { type MirrorPart, storedName } from '../../spec/mirror.ts';
import { stateOutage } from '../../storage/table-state.ts';
import { CompiledFlow, type FlowShare } from '../compiled-flow.ts';
import { hasRows } from '../flow-batch.ts';
import type { AddressedDelivery } from '../route/routing.ts';
import type { SchemaPorts } from '../schemas/schema-finder.ts';
import { Doorkeeper } from './pins.ts';
import { defineTable, type Place, placeOf, tableProblem } from './tables.ts';

interface Table {
  readonly flow: CompiledFlow;
  readonly doorkeeper: Doorkeeper;
}

const MAX_COMPILED_TABLES = 5000;
const PARALLEL_TABLES = 16;
/** A folder's name can have 255. */
const MAX_NAME_BYTES = 250;

const NO_TABLE = new RowError(
  'NO_NAMESPACE',
  'The message names no table, so the mirror cannot place it. Have the producer name it.',
);
const LONG_NAME = new RowError(
  'BAD_NAME',
  "The message's table has too long a name. List it in tables.exclude, and give it a Flow of its own.",
);

/** It writes nothing itself. Each table has a Flow, made when its first record comes, which parks and counts alone. */
export class Mirror extends CompiledFlow {
  readonly #tables = new LRUCache<string, Table>({ max: MAX_COMPILED_TABLES });
  readonly #flows = new LRUCache<string, CompiledFlow>({ max: 2 * MAX_COMPILED_TABLES });

  override async shareOut(
    deliveries: readonly AddressedDelivery[],
    ports: SchemaPorts,
  ): Promise<FlowShare[]> {
    const own: AddressedDelivery[] = [];
    const byTable = new Map<Table, AddressedDelivery[]>();
    const placeFor = this.#placer();
    for (const delivery of deliveries) {
      const place = placeFor(delivery);
      if (place === 'excluded') own.push({ ...delivery, outcome: 'filtered' });
      else if (place instanceof RowError)
        own.push(hasRows(delivery) ? { ...delivery, content: place } : delivery);
      else getOrCreate(byTable, place, (): AddressedDelivery[] => []).push(delivery);
    }
    const shares = await pLimit(PARALLEL_TABLES).map(byTable, ([table, some]) =>
      this.#admit(table, some, ports),
    );
    return [...(own.length > 0 ? [[this, own] as const] : []), ...shares.flat()];
  }

  override part(part: MirrorPart | undefined): CompiledFlow {
    if (!part) return this;
    return getOrCreate(
      this.#flows,
      JSON.stringify([part.table, part.namespace, part.keys, part.origin]),
      () => {
        const definition = defineTable(this.definition, part);
        return new CompiledFlow(definition, this.revision, this.parksAll ?? tableProblem(definition), this);
      },
    );
  }

  override holderOn(topic: string): string {
    const place = placeOf(this.definition, { address: undefined, record: { topic } });
    return storedName({
      flow: this.definition.flow.name,
      table: typeof place === 'object' ? place.table : undefined,
    });
  }

  /** Records that look alike share their address and their origin, so most need no second look. */
  #placer(): (delivery: AddressedDelivery) => Table | RowError | 'excluded' {
    const known = new Map<object | string, Table | RowError | 'excluded'>();
    return (delivery) => {
      const { address, origin, record } = delivery;
      const look =
        address && origin ? address : `${record.topic} ${address ? tableAddress(address.namespace) : ''}`;
      return getOrCreate(known, look, () => this.#tableAt(placeOf(this.definition, delivery)));
    };
  }

  #tableAt(place: Place): Table | RowError | 'excluded' {
    if (typeof place !== 'object') return place ?? NO_TABLE;
    if (Buffer.byteLength(storedName({ flow: place.mirror, table: place.table })) > MAX_NAME_BYTES)
      return LONG_NAME;
    return getOrCreate(this.#tables, `${place.table} ${place.namespace}`, () => {
      const flow = this.part(place);
      return { flow, doorkeeper: new Doorkeeper(this.definition.flow, flow.definition) };
    });
  }

  async #admit(
    { flow, doorkeeper }: Table,
    deliveries: readonly AddressedDelivery[],
    ports: SchemaPorts,
  ): Promise<FlowShare[]> {
    const refusing = (outage: Outage): CompiledFlow =>
      new CompiledFlow(flow.definition, this.revision, outage, this);
    if (flow.parksAll) return [[flow, deliveries]];
    const admission = await doorkeeper.admit(deliveries, ports).catch(stateOutage);
    if (admission instanceof Outage) return [[refusing(admission), deliveries]];
    const keyed = this.part({
      ...(flow.definition.part as MirrorPart),
      keys: admission.keys,
      origin: admission.origin,
    });
    return [...admission.byRefusal].map(([refusal, some]) => [refusal ? refusing(refusal) : keyed, some]);
  }
}
