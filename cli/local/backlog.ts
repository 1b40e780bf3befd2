import type { CompiledFlow } from '../../shared/engine/compiled-flow.ts';
import { WAITING } from '../../shared/engine/views/standing.ts';
import { OUT_OF_TURN } from '../../shared/engine/write/partial-updates.ts';
import type { FlowDefinition } from '../../shared/spec/flow.ts';
import type { SetAsideBatch } from '../../shared/storage/set-aside.ts';
import { Tally } from '../output/tally.ts';
import type { LocalRuntime } from './runtime.ts';

/** What `wormhole run` tries again: the rows that earlier runs parked, and its own that a view had to keep waiting. */
export class Backlog {
  readonly #earlier = new Tally([]);
  readonly #runtime: LocalRuntime;
  readonly #own: Tally;
  readonly #startedMs: number;

  constructor(runtime: LocalRuntime, own: Tally, startedMs: number) {
    this.#runtime = runtime;
    this.#own = own;
    this.#startedMs = startedMs;
  }

  get isDelivered(): boolean {
    return this.#earlier.isAllDelivered;
  }

  drain(isWanted: (flow: FlowDefinition) => boolean): Promise<void> {
    const wants = ({ definition }: CompiledFlow, { storedAt, entries }: SetAsideBatch): boolean => {
      const hasWaited = entries.every(({ failures }) =>
        failures.every(({ code }) => code === WAITING || code === OUT_OF_TURN.code),
      );
      return (
        isWanted(definition) &&
        (Date.parse(storedAt) < this.#startedMs || (definition.flow.view !== undefined && hasWaited))
      );
    };
    return this.#runtime.recovery.run({
      wants,
      report: (report, parkedMs = 0) =>
        parkedMs < this.#startedMs ? this.#earlier.addFlow(report) : this.#own.addRetry(report),
    });
  }

  notes(folder: string): string[] {
    const earlier = this.#earlier;
    return earlier.flows.size > 0
      ? [['Parked by earlier runs:', earlier.table(), ...earlier.notes(folder), ''].join('\n')]
      : [];
  }
}
