import * as z from 'zod';
import type { Change } from '../../core/changes/change.ts';
import { isPartialUpdate } from '../../core/changes/partial-rows.ts';
import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { Instance } from '../../spec/instance.ts';
import type { Connector } from '../connector.ts';
import type { CustomSink } from '../extensions/api.ts';
import { FieldRows, loadSink, runExtension } from '../extensions/host.ts';
import type { Sink, SinkTarget } from '../sink.ts';

const sinkSettings = z.object({
  options: z.record(z.string(), z.json()).default({}).describe('What the extension is given.'),
});

const NO_URL = 'none';

/** The sink `custom.NAME.database.table` is the extension NAME. */
export const custom: Connector = {
  system: 'custom',
  profile: {
    title: 'Custom',
    modes: ['upsert', 'append'],
    converges: false,
    appends: 'atLeastOnce',
    readsBack: false,
    url: 'Whatever the extension reads',
    namespace: 'Whatever the extension makes of them',
    guarantee: 'The extension gets each row at least once.',
    testedAgainst: 'The examples',
    notTestedAgainst: 'Your store',
  },
  sinkSettings,
  checkInstance() {},
  implicitInstance: (name) => ({ system: 'custom', name, url: NO_URL }),
  async connect(instance, _database, { secrets, extensions }) {
    const extension = await loadSink(extensions, instance.name);
    return { sink: (target) => customSink(extension, instance, target, secrets), close: async () => {} };
  },
};

function customSink(extension: CustomSink, instance: Instance, target: SinkTarget, secrets: Secrets): Sink {
  return {
    async write({ shape, changes }) {
      const rows = new FieldRows(changes, shape.columns);
      const [stale, failed] = [new Set<Change>(), new Map<Change, RowError>()];
      await runExtension(instance.name, () =>
        extension.write(rows.all, {
          options: sinkSettings.parse(target.settings).options,
          database: target.namespace.database,
          table: target.namespace.table,
          mode: target.mode,
          keys: shape.keys.map((index) => at(shape.columns, index).name),
          columns: shape.columns,
          keyOnly: shape.keyOnly,
          isPartial: isPartialUpdate(shape),
          url: instance.url === NO_URL ? undefined : instance.url,
          password: async () => instance.password && secrets.read(instance.password.secret),
          stale: (row) => void stale.add(rows.itemOf(row)),
          reject: (row, reason) =>
            void failed.set(rows.itemOf(row), new RowError('REJECTED', `${instance.name}: ${reason}`)),
        }),
      );
      return { stale, failed };
    },
  };
}
