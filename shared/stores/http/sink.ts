import pLimit from 'p-limit';
import type { Change } from '../../core/changes/change.ts';
import { at, chunks } from '../../core/collections.ts';
import { asOutage, Outage, Overload, RowError } from '../../core/errors.ts';
import type { HttpReply, HttpRequest } from '../network/http-client.ts';
import { encodeEach, type Failures } from '../row-errors.ts';
import { rowIds } from '../row-ids.ts';
import type { Sink, SinkTarget } from '../sink.ts';
import { type Item, inBatches, itemOf, requestOf, requireUrlFields } from './requests.ts';
import { type HttpSinkSettings, sinkSettings } from './settings.ts';

type Send = (request: HttpRequest) => Promise<HttpReply>;

/** Some items of the request failed, and there is no standard way to say which. */
const MULTI_STATUS = 207;
/** So that a slow receiver cannot hold the function until it times out and repeats everything. */
const MAX_WRITE_MS = 20_000;
const MAX_FAILURES_IN_A_ROW = 20;
const MAX_DETAIL_BYTES = 2000;

export function httpSink(target: SinkTarget, tablePath: string, send: Send): Sink {
  const settings = sinkSettings.parse(target.settings);
  return {
    async write(batch) {
      requireUrlFields(batch.shape, settings);
      const ids = rowIds(batch, target);
      const { encoded: items, failed } = encodeEach(batch.changes, (change, index) =>
        itemOf({ change, id: at(ids, index) }, batch.shape, tablePath, settings),
      );
      const delivery = new Delivery(settings, send, failed);
      await pLimit(settings.concurrency).map(inBatches(items, settings.batchSize), (some) =>
        delivery.deliver(some),
      );
      // Throwing brings every row again, so it is only for when none has arrived.
      if (delivery.halt && delivery.failed.size === batch.changes.length) throw delivery.halt;
      return { stale: delivery.stale, failed: delivery.failed };
    },
    async check({ shape }) {
      requireUrlFields(shape, settings);
      return { failed: new Map() };
    },
  };
}

/** The requests of one write, and what came of them. */
class Delivery {
  readonly stale = new Set<Change>();
  readonly failed: Failures;
  /** Why no more requests are sent. */
  halt: Outage | undefined;
  readonly #settings: HttpSinkSettings;
  readonly #send: Send;
  readonly #deadlineMs = Date.now() + MAX_WRITE_MS;
  #failuresInARow = 0;

  constructor(settings: HttpSinkSettings, send: Send, failed: Failures) {
    this.failed = failed;
    this.#settings = settings;
    this.#send = send;
  }

  async deliver(items: readonly Item[]): Promise<void> {
    if (Date.now() > this.#deadlineMs)
      this.halt ??= new Overload('HTTP_SLOW', 'The receiver is too slow. Raise batchSize or concurrency.');
    const reply = this.halt ?? (await this.#send(requestOf(items, this.#settings)).catch(asOutage));
    if (reply instanceof Outage) {
      this.halt ??= reply;
      return this.#fail(items, reply);
    }
    const { status } = reply;
    const { rejectStatuses, staleStatuses } = this.#settings;
    const isAboutRows = [...rejectStatuses, ...staleStatuses, MULTI_STATUS].includes(status);
    if (!isAboutRows && status < 300) this.#failuresInARow = 0;
    else if (isAboutRows && items.length > 1)
      for (const half of chunks(items, Math.ceil(items.length / 2))) await this.deliver(half);
    else if (staleStatuses.includes(status)) for (const { change } of items) this.stale.add(change);
    else if (rejectStatuses.includes(status)) this.#fail(items, rejection(reply));
    else this.#park(items, unexpected(reply));
  }

  /** One row can cause any status, so its neighbours are still tried. */
  #park(items: readonly Item[], outage: Outage): void {
    if (++this.#failuresInARow >= MAX_FAILURES_IN_A_ROW) this.halt ??= outage;
    this.#fail(items, outage);
  }

  #fail(items: readonly Item[], failure: RowError | Outage): void {
    for (const { change } of items) this.failed.set(change, failure);
  }
}

const detailOf = ({ body }: HttpReply): string => body.toString('utf8', 0, MAX_DETAIL_BYTES);

function rejection(reply: HttpReply): RowError {
  const message = `The receiver refused the row with ${reply.status}. Its reply is kept with the row.`;
  return new RowError('REJECTED', message, detailOf(reply));
}

function unexpected(reply: HttpReply): Outage {
  const { status } = reply;
  if (status >= 300 && status < 400)
    return new Outage(
      'HTTP_REDIRECT',
      `The receiver answered ${status}, and no redirect is followed. Correct the URL.`,
    );
  const fix = status >= 400 && status < 500 ? ' If that means a bad row, add it to rejectStatuses.' : '';
  return new Outage('HTTP_STATUS', `The receiver answered ${status}.${fix}`, {
    mayBeRows: true,
    detail: detailOf(reply),
  });
}
