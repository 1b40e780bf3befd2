import { onTestFinished } from 'vitest';
import { pastedRecords } from '../../../shared/runners/preview/messages.ts';
import { preview } from '../../../shared/runners/preview/preview.ts';
import { uniqueName } from '../../support/database.ts';
import { fieldsOf, ums } from '../../support/messages.ts';
import { openPlatform } from '../../support/platform.ts';
import { startProxy } from './proxy.ts';

/**
 * What the contract suite needs to know of a store:
 *
 *   system, database     Parts 1 and 3 of its namespaces. `database` may be a function of the table's name.
 *   port()               The server's port on loopback.
 *   instance(port)       `{url}` and any other settings of an instance that reaches the server by this port.
 *   sink                 Settings that every sink gets, such as `createTable`.
 *   prepare(table)       Optional: makes `{name, fields, keys, mode}` ready to be written to.
 *   read(table)          Its rows, read without the connector, as objects of UMS text or null. For a store that does
 *                        not converge, every row that it received. Each has `ums_id_`, and `ums_active_` as "1" or "0".
 *   refused              `{fields, good, bad, prepare?}`: a value that it takes and one that it refuses. Where the server
 *                        reports single rows inside a successful reply, it should be such a row.
 *   lookup(table, keys)  Optional: a query for `id` as `found` and `name`, by the `[column, field]` pairs.
 *   network()            Optional, in place of a proxy before `port()`: an object like the proxy.
 *   maxConnections       How many connections one process may hold to it.
 *   limits               Optional: `{types, keys, names}`, each listing the suite's samples that it cannot hold and
 *                        has to refuse, and that its page of the manual names.
 */

export async function openStore(
  store,
  { fields, keys = ['id'], mode = 'upsert', name = uniqueName(), prepare, ...flow },
) {
  const network = await (store.network?.() ?? startProxy(store.port()));
  onTestFinished(() => network.stop());
  const table = { name, fields: fieldsOf(fields), keys, mode };
  await (prepare ?? store.prepare)?.(table);
  const database = typeof store.database === 'function' ? store.database(name) : store.database;
  const address = `${store.system}.store.${database}`;
  const instance = { system: store.system, name: 'store', ...store.instance(network.port) };
  const platform = await openPlatform({
    instances: [instance],
    ports: { secrets: store.secrets },
    // A view's name is also that of its state.
    ...(flow.inputs && { name }),
    sink: { namespace: `${address}.${name}`, keys, mode, ...store.sink },
    ...flow,
  });
  const message = (...changes) => ums(fields, changes);
  return {
    ...platform,
    table,
    address,
    instance,
    network,
    message,
    put: (...changes) => platform.write(message(...changes)),
    /** These columns of each row, in an order that does not depend on the store. */
    read: async (...columns) =>
      (await store.read(table))
        .map((row) => columns.map((column) => row[column] ?? null))
        .sort((left, right) => (JSON.stringify(left) < JSON.stringify(right) ? -1 : 1)),
    preview(...changes) {
      const { flow: definition } = platform.define({});
      return preview(definition, pastedRecords([message(...changes)], definition), platform.ports, {
        withSink: true,
        maxRows: 100,
      });
    },
  };
}
