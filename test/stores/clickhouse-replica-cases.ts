import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { postgresEvent, UNAVAILABLE } from '../support/changes.ts';
import { ORDERS } from '../support/messages.ts';
import { found } from '../support/origin.ts';
import { eraseOn } from '../support/rows.ts';
import { openTable, servers } from './clickhouse-fixture.ts';

const FIELDS = 'id:long, name:string';
const COLUMNS = 'id Int64, name String';

/** Passes statements on to a server, and notes the reads of rows. It gives the table's engine this prefix. */
async function startRelay(server, prefix) {
  const reads = [];
  const relay = createServer(async (request, response) => {
    const body = await buffer(request);
    if (/^select (?!engine_full)/.test(body)) reads.push(String(body));
    const reply = await fetch(`http://127.0.0.1:${servers[server].port}${request.url}`, {
      method: 'POST',
      body,
    });
    const bytes = Buffer.from(await reply.arrayBuffer());
    const isEngine = String(body).startsWith('select engine_full');
    response
      .writeHead(reply.status)
      .end(isEngine ? String(bytes).replace('Replacing', `${prefix}Replacing`) : bytes);
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  onTestFinished(() => relay.close().closeAllConnections());
  return { reads, port: () => relay.address().port };
}

/** No table here has replicas. These tests show what the sink asks for, and that the servers take it. */
export function replicaCases() {
  describe.each(['debian', 'chdb'])('reads on %s', (server) => {
    test.each([
      ['Shared', true],
      ['Replicated', false],
    ])('of a %s table ask for sequential consistency: %s', async (prefix, asks) => {
      const { reads, port } = await startRelay(server, prefix);
      const sources = [{ namespace: ORDERS, format: 'debezium', columns: { id: 'long' } }];
      const platform = await openTable(server, FIELDS, COLUMNS, { store: { port }, sources });
      await platform.write(postgresEvent('c', 1, { id: 1, name: 'long' }));
      await platform.write(postgresEvent('u', 2, { id: 1, name: UNAVAILABLE }));
      expect(await platform.read('name', 'ums_id_')).toEqual([['long', '2']]);
      expect(found(await platform.runJob({ verify: true }))).toEqual({ matching: 1 });
      await eraseOn(platform, [{ id: '1' }]);
      expect(await platform.read('id')).toEqual([]);

      for (const kind of [/ in \(.*RowBinary/s, /order by/, /count\(\).* final /, /count\(\) from \S+ where/])
        expect(reads).toContainEqual(expect.stringMatching(kind));
      expect(reads.filter((sql) => sql.includes('select_sequential_consistency = 1') !== asks)).toEqual([]);
    });
  });

  test('a read-only user can preview, and is told why it cannot write', async () => {
    const instance = (port) => ({ url: `http://reader@127.0.0.1:${port}` });
    const { preview, put, parked } = await openTable('debian', FIELDS, COLUMNS, { store: { instance } });
    expect((await preview(['i', 1, '1', 'a'])).sink.changes).toMatchObject([{ effect: 'insert' }]);
    expect(await put(['i', 1, '1', 'a'])).toEqual({ parked: 1 });
    expect(JSON.stringify(await parked())).toContain('settings profile');
  });

  test('a repair that repeats an earlier insert is not taken for a duplicate', async () => {
    const engine =
      'ReplacingMergeTree(ums_id_) order by id settings non_replicated_deduplication_window = 100';
    const { put, read, runJob } = await openTable('chdb', FIELDS, COLUMNS, { engine });
    await put(['i', 1, '1', 'a']);
    await runJob({ repair: true, steps: [{ sql: 'select id, upper(name) as name from orders' }] });
    expect(await read('name')).toEqual([['A']]);
    await runJob({ repair: true });
    expect(await read('name')).toEqual([['a']]);
  });
}
