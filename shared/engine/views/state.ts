import pLimit from 'p-limit';
import { shareOfTime } from '../../core/budget.ts';
import { DEADLINE } from '../../core/errors.ts';
import { namespaceOf } from '../../core/namespace.ts';
import { flowNames } from '../../spec/flow.ts';
import { requireInstance } from '../../spec/instance.ts';
import {
  type Database,
  isSameDatabase,
  PLATFORM_STATE,
  stateOf,
  type ViewSettings,
} from '../../spec/view.ts';
import type { StateTransaction } from '../../stores/view-state.ts';
import type { CompiledFlow } from '../compiled-flow.ts';
import { type FlowPorts, type SinkOptions, sqlTimeMs } from '../flow-ports.ts';
import { targetOf } from '../write/use-sink.ts';
import { newHead } from './adopt.ts';
import { type Head, headText, parseHead, specOf, stateName, type ViewSpec } from './head.ts';
import { noticeLoss } from './history.ts';
import { Plans } from './plans.ts';
import { Session } from './session.ts';
import { type KeptNote, readNote } from './standing.ts';
import { LOCK_WINDOW_MS } from './survey.ts';

/** So that a transaction is rolled back before its process can be frozen. */
const LAST_MOMENT_MS = 1000;

/** Opens transactions on one view's state. */
export class ViewState {
  readonly view: CompiledFlow;
  readonly spec: ViewSpec;
  readonly name: string;

  readonly #place: Database | undefined;
  #plans: Plans | undefined;
  /** A process's own writers wait here, and not on connections of their own. */
  readonly #inTurn = pLimit(1);

  constructor(view: CompiledFlow) {
    this.view = view;
    this.spec = specOf(view.definition);
    this.name = stateName(view.definition);
    const { flow } = view.definition;
    this.#place = stateOf(flow.view as ViewSettings, flow.sink);
  }

  /** As the view's only writer. It creates the state if there is none. @throws Outage */
  write<Result>(
    ports: FlowPorts,
    options: SinkOptions,
    work: (session: Session) => Promise<Result>,
  ): Promise<Result> {
    const locked = async (transaction: StateTransaction, note?: KeptNote): Promise<Result> => {
      const startMs = performance.now();
      const head = transaction.head
        ? parseHead(transaction.head)
        : await newHead(transaction, this.spec, this.view.definition.flow.startFrom !== undefined);
      if (note) noticeLoss(head, note);
      const session = this.#session(transaction, head, ports, options);
      const result = await work(session);
      const heldMs = performance.now() - startMs;
      if (options.timings) options.timings.lockMs = (options.timings.lockMs ?? 0) + heldMs;
      head.lock = withHeld(head.lock, heldMs, session.nowMs);
      // Notes are put in order by it.
      session.nextVersion();
      await transaction.putHead(headText(head));
      return result;
    };
    return this.#inTurn(async () => {
      // It is read first, so that it cannot be of a commit that this transaction has not seen.
      const note = ports.table && (await readNote(ports.table, flowNames(this.view.definition)));
      return this.#transaction('write', ports, (transaction) => locked(transaction, note));
    });
  }

  /** Undefined if there is no state yet. @throws Outage */
  read<Result>(ports: FlowPorts, work: (session: Session) => Promise<Result>): Promise<Result | undefined> {
    return this.#transaction('read', ports, async (transaction) =>
      transaction.head ? work(this.#session(transaction, parseHead(transaction.head), ports, {})) : undefined,
    );
  }

  #transaction<Result>(
    access: 'read' | 'write',
    { connections }: FlowPorts,
    work: (transaction: StateTransaction) => Promise<Result>,
  ): Promise<Result> {
    const [{ instances }, place] = [this.view.definition, this.#place];
    return connections.use(
      place ? requireInstance(instances, place) : PLATFORM_STATE,
      place?.database ?? 'postgres',
      (store) => {
        if (!store.viewState) throw new TypeError("The store cannot keep a view's state.");
        return store.viewState(this.name)(access, work);
      },
    );
  }

  #session(transaction: StateTransaction, head: Head, ports: FlowPorts, options: SinkOptions): Session {
    const { clock, deadlineMs = Number.POSITIVE_INFINITY } = ports;
    this.#plans ??= new Plans(ports.secrets);
    return new Session(head, {
      transaction,
      plans: this.#plans,
      time: this.view.time,
      clockMs: sqlTimeMs(ports),
      target: targetOf(this.view, ports, { caution: options.caution }),
      isSinkNear: isSameDatabase(this.#place, namespaceOf(this.view.definition.flow.sink.namespace)),
      budgetMs: options.budgetMs ?? shareOfTime(1),
      requireTime() {
        if (clock.now() >= deadlineMs - LAST_MOMENT_MS) throw DEADLINE;
      },
    });
  }
}

function withHeld({ sinceMs, heldMs, share }: Head['lock'], moreMs: number, nowMs: number): Head['lock'] {
  if (nowMs - sinceMs < LOCK_WINDOW_MS) return { sinceMs, heldMs: Math.round(heldMs + moreMs), share };
  return { sinceMs: nowMs, heldMs: Math.round(moreMs), share: Math.min(heldMs / (nowMs - sinceMs), 1) };
}
