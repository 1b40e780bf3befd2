import { ConfigurationError, RowError } from '../../core/errors.ts';
import { tableAddress } from '../../core/namespace.ts';
import type { Row } from '../../core/row.ts';
import { suggestion } from '../../core/suggest.ts';
import { type Column, columnIndex } from '../../core/values/types.ts';
import type { CompiledFlow } from '../../engine/compiled-flow.ts';
import type { FlowBatch } from '../../engine/flow-batch.ts';
import { type KeyPath, planKeyPath } from '../../engine/flow-plan.ts';
import type { AddressedDelivery } from '../../engine/route/routing.ts';
import type { Step, StepContext, StepPorts } from '../../engine/steps/step.ts';
import type { Flow } from '../../spec/flow.ts';

/**
 * Finds the key by which a snapshot or a verify groups source rows: those of the sink's keys that follow
 * from a source row alone. Rows that reach the same sink row therefore always share it.
 */
export class SourceKeys {
  readonly #flow: CompiledFlow;
  readonly #named: readonly string[] | undefined;
  readonly #ports: StepPorts;
  readonly #paths = new WeakMap<readonly Column[], KeyPath>();

  constructor(flow: CompiledFlow, named: readonly string[] | undefined, ports: StepPorts) {
    this.#flow = flow;
    this.#named = named;
    this.#ports = ports;
  }

  /** Each row's key by its origin. A row that has none is rejected, which by default fails it in the batch. */
  async of(
    schema: readonly Column[],
    rows: readonly Row[],
    batch: FlowBatch,
    reject: StepContext['reject'] = (origin, error) => batch.fail(origin, error),
  ): Promise<Map<number, string>> {
    if (rows.length === 0) return new Map();
    const path = await this.#pathFor(schema);
    let narrowed = rows;
    for (const step of path.steps) narrowed = await step.run(narrowed, { nowMs: 0, reject });

    const keys = new Map<number, string>();
    for (const row of narrowed) {
      try {
        const { key } = path.output.change(row);
        if (!keys.has(row.origin as number)) keys.set(row.origin as number, this.#scope(row, batch) + key);
      } catch (error) {
        if (!(error instanceof RowError)) throw error;
        reject(row.origin, error);
      }
    }
    return keys;
  }

  async columnsOf(schema: readonly Column[]): Promise<readonly string[]> {
    return (await this.#pathFor(schema)).keyColumns;
  }

  async #pathFor(schema: readonly Column[]): Promise<KeyPath> {
    const path = this.#paths.get(schema) ?? (await this.#plan(schema));
    this.#paths.set(schema, path);
    return path;
  }

  /** Under a wildcard, equal keys of two tables are different rows, unless an upsert merges them. */
  #scope({ origin }: Row, batch: FlowBatch): string {
    const { flow, part } = this.#flow.definition;
    if (!this.#named && flow.sink.mode === 'upsert') return part ? `${part.table} ` : '';
    const { address } = batch.deliveryOf(origin as number) as AddressedDelivery;
    return address ? `${tableAddress(address.namespace)} ` : '';
  }

  async #plan(schema: readonly Column[]): Promise<KeyPath> {
    const { flow } = this.#flow.definition;
    const pathTo = (
      keys: readonly string[],
      steps: readonly Step[],
      resultFields: Flow['resultFields'],
    ): Promise<KeyPath | undefined> =>
      planKeyPath(
        { ...flow, resultFields, sink: { ...flow.sink, mode: 'upsert', keys: [...keys] } },
        steps,
        schema,
        undefined,
      );

    const names = schema.map(({ name }) => name);
    const unknown = this.#named?.find((name) => columnIndex(schema, name) < 0);
    if (unknown)
      throw new ConfigurationError(
        `The source has no column "${unknown}" for sourceKeys.${suggestion(unknown, names)}`,
      );

    const steps = await this.#flow.steps(this.#ports);
    const reachable = await Promise.all(flow.sink.keys.map((key) => pathTo([key], steps, flow.resultFields)));
    const keys = flow.sink.keys.filter((_, index) => reachable[index]);
    const path = this.#named
      ? await pathTo(this.#named, [], [])
      : keys.length > 0 && (await pathTo(keys, steps, flow.resultFields));
    if (path) return path;
    const plan = await this.#flow.plan(schema, this.#ports);
    if (plan.wholeRows instanceof ConfigurationError) throw plan.wholeRows;
    throw new ConfigurationError(
      'The Job cannot tell which source rows share a key. List the source\'s key columns in "sourceKeys".',
    );
  }
}
