import { ums } from '../support/messages.ts';
import { openFlow } from '../support/stream.ts';

/** Sends rows through a Flow whose one step is this lookup, and collects what comes out. */
export async function lookUp({ instance, address }, sql, fields, rows, secrets) {
  const found = [];
  const flow = await openFlow({
    instances: [instance],
    modules: { collect: { write: async (written) => void found.push(...written) } },
    ports: { secrets },
    steps: [{ lookup: { from: address, sql } }],
    sink: { namespace: 'custom.collect.a.b', mode: 'append', keys: [] },
  });
  const counts = await flow.write(
    ums(
      fields,
      rows.map((row) => ['i', 1, ...row]),
    ),
  );
  return { counts, found, logs: flow.logs };
}
