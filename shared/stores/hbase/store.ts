import type { Shape } from '../../core/changes/change.ts';
import { isStale } from '../../core/changes/newest.ts';
import { clearsOthers } from '../../core/changes/partial-rows.ts';
import type { Secrets } from '../../core/ports.ts';
import { ID_FIELD } from '../../core/row.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Store } from '../connector.ts';
import { KeyedSink, type KeyedTable, type Verdict } from '../keyed/sink.ts';
import type { SinkTarget } from '../sink.ts';
import { type Cells, NULL_CELL } from './cells.ts';
import { Family, fewAtOnce } from './family.ts';
import { Gateway } from './gateway.ts';
import { Layout, type Put } from './layout.ts';
import { hbaseLookup } from './lookup.ts';
import { sinkSettings } from './settings.ts';

export function openHBase(instance: Instance, database: string, secrets: Secrets): Store {
  const gateway = new Gateway(instance, secrets);
  return {
    sink: (target) => new KeyedSink((shape) => familyTable(shape, target, gateway)),
    lookup: (target) => hbaseLookup(target, database, gateway),
    /** Unlike its own version, the gateway has to ask HBase for this one. */
    async ping() {
      const reply = await gateway.send({ method: 'GET', path: '/version/cluster' });
      if (reply.status !== 200) throw gateway.refusal(reply);
    },
    close: async () => gateway.close(),
  };
}

function familyTable(shape: Shape, target: SinkTarget, gateway: Gateway): KeyedTable<Put> {
  const settings = sinkSettings.parse(target.settings);
  const layout = new Layout(settings, target.time);
  const family = new Family(
    gateway,
    target.namespace.database,
    target.namespace.table,
    settings.columnFamily,
  );

  async function send(put: Put, stored: Cells = new Map()): Promise<Verdict> {
    const version = layout.versionIn(stored, put);
    if (version instanceof Error) return version;
    if (isStale(version, put.change.version, target.overwritesEqual)) return 'stale';
    const cleared = clearsOthers(shape) ? [...stored.keys()] : [];
    const cells = new Map([...cleared.map((name) => [name, NULL_CELL] as const), ...put.cells]);
    return family.putIfUnchanged(put.key, cells, stored.get(ID_FIELD) ?? NULL_CELL);
  }

  return {
    encode: (change) => layout.putOf(shape, change),
    async write(puts) {
      const stored = await family.get(puts.map(({ key }) => key));
      return fewAtOnce(puts, (put) => send(put, stored.get(put.key)));
    },
    async compare(puts, options) {
      const stored = await family.get(puts.map(({ key }) => key));
      return puts.map((put) => layout.compare(stored.get(put.key), shape, put, options));
    },
    check: async () => void (await family.probe()),
  };
}
