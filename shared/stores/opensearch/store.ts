import type { Change, Shape } from '../../core/changes/change.ts';
import { at, groupBy } from '../../core/collections.ts';
import { asOutage, Misfit, Outage, orRowError, type RowError } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { documentId, documentTrees } from '../documents/layout.ts';
import { compareDocument } from '../documents/stored.ts';
import type { Tree } from '../documents/tree.ts';
import { KeyedSink, type KeyedTable, type Verdict } from '../keyed/sink.ts';
import type { CompareOptions, Comparison, SinkTarget } from '../sink.ts';
import { fetchDocuments, type Stored, sendBulk } from './bulk.ts';
import { Client } from './client.ts';
import { itemFailure } from './errors.ts';
import { createIndex, indexExists, indexSuffix } from './indices.ts';
import { OpenSearchLookup } from './lookup.ts';
import { cellValue, type Document, fieldNames, operationFor, usableId } from './operations.ts';
import { indexOf, type OpenSearchSinkSettings, sinkSettings } from './settings.ts';

export function openOpenSearch(instance: Instance, database: string, secrets: Secrets): Store {
  const client = new Client(instance, secrets);
  return {
    sink: (target) => new KeyedSink((shape) => new IndexTable(shape, target, client, indexOf(database))),
    lookup: (target) => new OpenSearchLookup(target, client, indexOf(database)),
    ping: async () => void (await client.send({ method: 'GET', path: [], timeoutMs: 5000 })),
    close: async () => client.close(),
  };
}

/**
 * Reads, compares, and writes on condition that the document is unchanged. A scripted update would pass every
 * decimal through a double, and external versions know nothing of the documents that the original wrote.
 */
class IndexTable implements KeyedTable<Document> {
  readonly #shape: Shape;
  readonly #target: SinkTarget;
  readonly #settings: OpenSearchSinkSettings;
  readonly #client: Client;
  readonly #index: string;

  constructor(shape: Shape, target: SinkTarget, client: Client, index: string) {
    this.#shape = shape;
    this.#target = target;
    this.#settings = sinkSettings.parse(target.settings);
    this.#client = client;
    this.#index = index;
  }

  encode(change: Change): Document {
    const [{ mode, time }, shape] = [this.#target, this.#shape];
    return {
      change,
      id: mode === 'append' ? '' : usableId(documentId(shape, change, this.#settings)),
      index: this.#index + indexSuffix(shape, change, this.#settings, time.timeZone),
      trees: documentTrees(shape, change, this.#settings, mode),
    };
  }

  write(documents: readonly Document[], round: number): Promise<Verdict[]> {
    return byIndex(documents, async (index, own) => {
      try {
        if (round === 1) await this.#prepareIndex(index, at(own, 0).trees);
        return await this.#writeTo(index, own);
      } catch (error) {
        const outage = asOutage(error);
        // One closed or blocked index must not hold up the other dates.
        if (!this.#settings.indexSuffix || outage.transient || outage.storeDown) throw outage;
        return own.map(() => outage);
      }
    });
  }

  compare(documents: readonly Document[], options: CompareOptions): Promise<(Comparison | RowError)[]> {
    const reading = { ...options, time: this.#target.time, written: cellValue };
    return byIndex(documents, async (index, own) => {
      const stored = await this.#fetch(index, own);
      return own.map(({ trees }, position) =>
        orRowError(() => compareDocument(stored[position]?.source, trees, reading)),
      );
    });
  }

  async check(): Promise<string | undefined> {
    if (this.#settings.indexSuffix || (await indexExists(this.#client, this.#index))) return undefined;
    if (!this.#settings.createIndex) throw missingIndex(this.#index);
    return `PUT /${this.#index}`;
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

  async #writeTo(index: string, documents: readonly Document[]): Promise<Verdict[]> {
    const stored = await this.#fetch(index, documents);
    const operations = documents.map((document, position) =>
      orRowError(() => operationFor(this.#shape, document, stored[position], this.#target.overwritesEqual)),
    );
    const due = operations.filter((operation) => typeof operation === 'string');
    const results = await sendBulk(this.#client, index, due, this.#settings.refresh);
    let next = 0;
    return operations.map((operation, position) => {
      if (typeof operation !== 'string') return operation ?? 'stale';
      const result = at(results, next++);
      if (result instanceof Outage) return result;
      if (result.status === 409) return 'overtaken';
      if (!result.error && result.status < 300) return 'written';
      return itemFailure(result.status, result.error ?? {}, fieldNames(at(documents, position)));
    });
  }
}

/** Asks about one index after the other, and gives the answers in the order of the documents. */
async function byIndex<Answer>(
  documents: readonly Document[],
  ask: (index: string, own: readonly Document[]) => Promise<Answer[]>,
): Promise<Answer[]> {
  const answers = new Map<string, Answer[]>();
  for (const [index, own] of groupBy(documents, (document) => document.index))
    answers.set(index, (await ask(index, own)).reverse());
  return documents.map(({ index }) => answers.get(index)?.pop() as Answer);
}

function missingIndex(index: string): Misfit {
  return new Misfit(
    'MISSING_TABLE',
    `Index "${index}" does not exist. Create it, or set createIndex: true on the sink.`,
  );
}
