import type { Shape } from '../../core/changes/change.ts';
import { at, groupBy } from '../../core/collections.ts';
import { asOutage, Misfit, Outage, orRowError } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { documentId, documentTrees } from '../documents/layout.ts';
import { compareDocument } from '../documents/stored.ts';
import type { Tree } from '../documents/tree.ts';
import { KeyedSink, type KeyedTable, type Verdict } from '../keyed/sink.ts';
import type { SinkTarget } from '../sink.ts';
import { fetchDocuments, type Stored, sendBulk } from './bulk.ts';
import { Client } from './client.ts';
import { itemFailure } from './errors.ts';
import { createIndex, indexExists, indexSuffix } from './indices.ts';
import { openSearchLookup } from './lookup.ts';
import { cellValue, type Document, fieldNames, operationFor, usableId } from './operations.ts';
import { listDocuments, removeDocuments } from './scan.ts';
import { indexOf, sinkSettings } from './settings.ts';

export function openOpenSearch(instance: Instance, database: string, secrets: Secrets): Store {
  const client = new Client(instance, secrets);
  return {
    sink: (target) => new KeyedSink((shape) => indexTable(shape, target, client, indexOf(database))),
    lookup: (target) => openSearchLookup(target, client, indexOf(database)),
    ping: async () => ping(client, indexOf(database)),
    close: async () => client.close(),
  };
}

/** The cluster's front page would need the privilege `monitor`, for which a sink has no other use. */
async function ping(client: Client, index: string): Promise<void> {
  try {
    await client.send({ method: 'GET', path: [index, '_mapping'], timeoutMs: 5000 });
  } catch (error) {
    // The index may be only a placeholder. Either answer shows that the cluster has accepted the sign-in.
    const { code, storeDown } = asOutage(error);
    if (storeDown || !/^OPENSEARCH_(INDEX_NOT_FOUND|SECURITY)_EXCEPTION$/.test(code)) throw error;
  }
}

/**
 * Reads, compares, and writes on condition that the document is unchanged. A scripted update would pass every
 * decimal through a double, and external versions know nothing of the documents that the original wrote.
 */
function indexTable(
  shape: Shape,
  target: SinkTarget,
  client: Client,
  indexName: string,
): KeyedTable<Document> {
  const { mode, overwritesEqual, time } = target;
  const settings = sinkSettings.parse(target.settings);

  async function prepareIndex(index: string, trees: readonly Tree[]): Promise<void> {
    const { createIndex: mayCreate, indexSuffix: isDated } = settings;
    // The cluster makes a dated index from its own template.
    if ((isDated && !mayCreate) || (await indexExists(client, index))) return;
    if (!mayCreate) throw missingIndex(index);
    await createIndex(client, index, trees);
  }

  async function readStored(index: string, documents: readonly Document[]): Promise<(Stored | undefined)[]> {
    if (mode === 'append') return [];
    return fetchDocuments(
      client,
      index,
      documents.map(({ id }) => id),
    );
  }

  async function writeTo(index: string, documents: readonly Document[]): Promise<Verdict[]> {
    const stored = await readStored(index, documents);
    const operations = documents.map((document, position) =>
      orRowError(() => operationFor(shape, document, stored[position], overwritesEqual)),
    );
    const due = operations.filter((operation) => typeof operation === 'string');
    const results = await sendBulk(client, index, due, settings.refresh);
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

  return {
    encode(change) {
      return {
        change,
        id: mode === 'append' ? '' : usableId(documentId(shape, change, settings)),
        index: indexName + indexSuffix(shape, change, settings, time.timeZone),
        trees: documentTrees(shape, change, settings, mode),
      };
    },

    write(documents, round) {
      return byIndex(documents, async (index, own) => {
        try {
          if (round === 1) await prepareIndex(index, at(own, 0).trees);
          return await writeTo(index, own);
        } catch (error) {
          const outage = asOutage(error);
          // One closed or blocked index must not hold up the other dates.
          if (!settings.indexSuffix || outage.transient || outage.storeDown) throw outage;
          return own.map(() => outage);
        }
      });
    },

    compare(documents, options) {
      const reading = { ...options, time, written: cellValue };
      return byIndex(documents, async (index, own) => {
        const stored = await readStored(index, own);
        return own.map(({ trees }, position) =>
          orRowError(() => compareDocument(stored[position]?.source, trees, reading)),
        );
      });
    },

    async check() {
      if (settings.indexSuffix || (await indexExists(client, indexName))) return undefined;
      if (!settings.createIndex) throw missingIndex(indexName);
      return `PUT /${indexName}`;
    },

    // A key does not say which dated index has its document.
    ...(!settings.indexSuffix && {
      scanning: {
        placeOf: ({ id }) => id,
        list: (after) => listDocuments(client, indexName, shape.keys.length, after, time),
      },
      remove: (documents) =>
        removeDocuments(
          client,
          indexName,
          documents.map(({ id }) => id),
        ),
    }),
  };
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
