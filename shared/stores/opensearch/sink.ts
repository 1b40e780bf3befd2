import type { Change, Shape } from '../../core/changes/change.ts';
import { at, groupBy } from '../../core/collections.ts';
import { asOutage, Outage, orRowError, RowError } from '../../core/errors.ts';
import { documentId, documentTrees } from '../documents/layout.ts';
import { compareDocument } from '../documents/stored.ts';
import type { Tree } from '../documents/tree.ts';
import { Misfit } from '../misfit.ts';
import { encodeEach, type Failures } from '../row-errors.ts';
import type {
  CheckedBatch,
  CompareOptions,
  Comparison,
  Sink,
  SinkBatch,
  SinkCheck,
  SinkTarget,
  WriteResult,
} from '../sink.ts';
import { fetchDocuments, type Stored, sendBulk } from './bulk.ts';
import type { Client } from './client.ts';
import { itemFailure } from './errors.ts';
import { createIndex, indexExists, indexSuffix } from './indices.ts';
import { cellValue, type Document, fieldNames, operationFor, usableId } from './operations.ts';
import { type OpenSearchSinkSettings, sinkSettings } from './settings.ts';

/** A round is lost only to a writer that got through, so few are ever needed. */
const MAX_ROUNDS = 12;
const CONTENDED = new Outage(
  'CONTENDED',
  'Other writers kept changing the document. It will be tried again.',
);

interface Outcome {
  readonly stale: Set<Change>;
  readonly failed: Failures;
}

/**
 * Reads, compares, and writes on condition that the document is unchanged. A scripted update would pass every
 * decimal through a double, and external versions know nothing of the documents that the original wrote.
 */
export class OpenSearchSink implements Sink {
  readonly #target: SinkTarget;
  readonly #settings: OpenSearchSinkSettings;
  readonly #client: Client;
  readonly #index: string;

  constructor(target: SinkTarget, client: Client, index: string) {
    this.#target = target;
    this.#settings = sinkSettings.parse(target.settings);
    this.#client = client;
    this.#index = index;
  }

  async write(batch: SinkBatch): Promise<WriteResult> {
    const { encoded, failed } = this.#encode(batch);
    const outcome: Outcome = { stale: new Set(), failed };
    const byIndex = groupBy(encoded, ({ index }) => index);
    for (const [index, documents] of byIndex) {
      try {
        await this.#prepareIndex(index, at(documents, 0).trees);
        let pending = documents;
        for (let round = 0; round < MAX_ROUNDS && pending.length > 0; round++)
          pending = await this.#writeRound(index, batch.shape, pending, outcome);
        for (const { change } of pending) outcome.failed.set(change, CONTENDED);
      } catch (error) {
        const outage = asOutage(error);
        // One closed or blocked index must not hold up the other dates.
        if (byIndex.size === 1 || outage.transient || outage.storeDown) throw outage;
        for (const { change } of documents)
          if (!outcome.stale.has(change)) outcome.failed.set(change, outage);
      }
    }
    return outcome;
  }

  async compare(
    shape: Shape,
    changes: readonly Change[],
    { withValues = false }: CompareOptions = {},
  ): Promise<Comparison[]> {
    const reading = { time: this.#target.time, withValues, written: cellValue };
    const answers = new Map<Change, Comparison | RowError>();
    const { encoded } = this.#encode({ shape, changes });
    for (const [index, documents] of groupBy(encoded, (own) => own.index)) {
      const stored = await this.#fetch(index, documents);
      for (const [position, { change, trees }] of documents.entries()) {
        const source = stored[position]?.source;
        answers.set(
          change,
          source ? orRowError(() => compareDocument(source, trees, reading)) : { kind: 'absent' },
        );
      }
    }
    return changes.map((change) => {
      const answer = answers.get(change);
      return !answer || answer instanceof RowError ? { kind: 'unwritable' } : answer;
    });
  }

  async check(batch: CheckedBatch): Promise<SinkCheck> {
    const { failed } = this.#encode(batch);
    if (this.#settings.indexSuffix || (await indexExists(this.#client, this.#index))) return { failed };
    if (!this.#settings.createIndex) throw missingIndex(this.#index);
    return { failed, creation: `PUT /${this.#index}` };
  }

  #encode({ shape, changes }: Pick<SinkBatch, 'shape' | 'changes'>): {
    encoded: Document[];
    failed: Failures;
  } {
    const { mode, time } = this.#target;
    return encodeEach(changes, (change) => ({
      change,
      id: mode === 'append' ? '' : usableId(documentId(shape, change, this.#settings)),
      index: this.#index + indexSuffix(shape, change, this.#settings, time.timeZone),
      trees: documentTrees(shape, change, this.#settings, mode),
    }));
  }

  async #prepareIndex(index: string, trees: readonly Tree[]): Promise<void> {
    const { createIndex: mayCreate, indexSuffix: isDated } = this.#settings;
    // The cluster makes a dated index from its own template.
    if ((isDated && !mayCreate) || (await indexExists(this.#client, index))) return;
    if (!mayCreate) throw missingIndex(index);
    await createIndex(this.#client, index, trees);
  }

  async #fetch(index: string, documents: readonly Document[]): Promise<(Stored | undefined)[]> {
    if (this.#target.mode === 'append') return [];
    return fetchDocuments(
      this.#client,
      index,
      documents.map(({ id }) => id),
    );
  }

  /** Gives back the documents that another writer changed in the meantime. */
  async #writeRound(
    index: string,
    shape: Shape,
    documents: readonly Document[],
    outcome: Outcome,
  ): Promise<Document[]> {
    const stored = await this.#fetch(index, documents);
    const due = documents.flatMap((document, position) => {
      const operation = orRowError(() =>
        operationFor(shape, document, stored[position], this.#target.overwritesEqual),
      );
      if (typeof operation === 'string') return [{ document, operation }];
      if (operation) outcome.failed.set(document.change, operation);
      else outcome.stale.add(document.change);
      return [];
    });
    const results = await sendBulk(
      this.#client,
      index,
      due.map(({ operation }) => operation),
      this.#settings.refresh,
    );
    return due.flatMap(({ document }, position) => {
      const result = at(results, position);
      if (result instanceof Outage) outcome.failed.set(document.change, result);
      else if (result.status === 409) return [document];
      else if (result.error || !(result.status < 300))
        outcome.failed.set(
          document.change,
          itemFailure(result.status, result.error ?? {}, fieldNames(document)),
        );
      return [];
    });
  }
}

function missingIndex(index: string): Misfit {
  return new Misfit(
    'MISSING_TABLE',
    `Index "${index}" does not exist. Create it, or set createIndex: true on the sink.`,
  );
}
