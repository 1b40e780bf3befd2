import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, it } from 'vitest';

import { save, startWormhole, wormhole } from '../support/cli.ts';
import { query, uniqueName } from '../support/database.ts';
import { ORDERS, ums } from '../support/messages.ts';
import { temporaryFolder } from '../support/objects.ts';
import { flowInto } from '../support/stream.ts';

const insert = (id) => ums('id:int', [['i', 1, id]]);
const stepThat = (statement) => `export default {
      adds: '',
async run(rows, { emit }) { ${statement}; for (const row of rows) emit(row); },
};`;

function project(folder, step, flows, jobs = []) {
  save(folder, 'step.mjs', stepThat(step));
  return save(folder, 'wormhole.json', {
    project: 'shop',
    instances: [{ system: 'postgresql', name: 'dw', url: inject('postgresUrl') }],
    extensions: { step: './step.mjs' },
    flows,
    jobs,
  });
}

it('a batch that ends its process gets through, and then so do all its rows but the fatal one', {
  timeout: 180_000,
}, async () => {
  const [folder, fatal, neighbour] = [temporaryFolder(), uniqueName(), uniqueName()];
  const manifest = project(
    folder,
    "if (rows.some(({ id }) => id === 2)) process.kill(process.pid, 'SIGKILL')",
    [flowInto(fatal, { steps: [{ custom: 'step' }] }), flowInto(neighbour, { name: 'neighbour' })],
  );
  const feed = save(folder, 'feed.jsonl', [1, 2, 3].map(insert).join('\n'));
  const data = ['--data', join(folder, 'data')];
  let starts = 0;
  const start = () => wormhole(['dev', manifest, '--once', ...data, '--input', feed]);
  while (++starts < 10 && (await start()).status === null);

  const ids = async (table) => (await query(`select id from ${table} order by 1`)).join();
  expect([starts, await ids(neighbour), await ids(fatal)]).toEqual([6, '1,2,3', '1,3']);
  const letters = await wormhole(['dead-letters', 'list', manifest, '--flow', 'orders', '--json', ...data]);
  expect(letters.stdout.match(/ENDS_PROCESS/g)).toHaveLength(1);
});

it('a run whose process was killed fails, and can be resumed', { timeout: 120_000 }, async () => {
  const [folder, table] = [temporaryFolder(), uniqueName()];
  const mark = join(folder, 'has-run');
  const dieOnce = `const fs = await import('node:fs'), mark = ${JSON.stringify(mark)};
    if (!fs.existsSync(mark)) { fs.writeFileSync(mark, ''); process.kill(process.pid, 'SIGKILL'); }`;
  const job = { ...flowInto(table, { steps: [{ custom: 'step' }] }), name: 'fill' };
  const manifest = project(folder, dieOnce, [{ name: 'backup', kind: 'backup', source: ORDERS }], [job]);
  const data = ['--data', join(folder, 'data')];
  await wormhole(['run', manifest, '--input', save(folder, 'feed.jsonl', insert(1)), ...data]);
  await wormhole(['run', manifest, '--job', 'fill', ...data]);
  expect(existsSync(mark)).toBe(true);

  await startWormhole(['dev', manifest, '--port', '0', ...data]).prints('Ready.');
  const call = async (...args) => JSON.parse((await wormhole(['jobs', ...args, '--json', ...data])).stdout);
  const [run] = (await call('runs', 'shop')).runs;
  expect(run).toMatchObject({ state: 'failed', error: expect.stringContaining('process') });
  expect(await call('resume', 'shop', run.runId, '--wait')).toMatchObject({
    state: 'done',
    counts: { written: 1 },
  });
});
