import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, it, onTestFinished } from 'vitest';
import { readManifest } from '../../cli/input/manifest-file.ts';
import { DevSession } from '../../cli/local/dev-session.ts';
import { LocalRuntime } from '../../cli/local/runtime.ts';
import { packagePath } from '../../shared/core/package-path.ts';
import { waitUntil } from '../services/servers.ts';
import { save, startWormhole, wormhole } from '../support/cli.ts';
import { query, SYSTEM_COLUMNS, uniqueName } from '../support/database.ts';
import { ums } from '../support/messages.ts';
import { temporaryFolder } from '../support/objects.ts';
import { BACKUP } from '../support/platform.ts';
import { flowInto } from '../support/stream.ts';

const SLOW = { timeout: 120_000 };

/** A data folder, a table and a manifest that can be saved again. */
function project(ids) {
  const [folder, table] = [temporaryFolder(), uniqueName()];
  const [manifest, data] = [join(folder, 'wormhole.json'), ['--data', join(folder, 'data')]];
  const feed = save(folder, 'feed.jsonl', ids.map((id) => `${ums('id:int', [['i', id, id]])}\n`).join(''));
  const instances = [{ system: 'postgresql', name: 'dw', url: inject('postgresUrl') }];
  const json = async (...args) => {
    const { status, stdout } = await wormhole([...args, ...data, '--json']);
    return { status, ...JSON.parse(stdout) };
  };
  return {
    table,
    manifest,
    data,
    feed,
    save: (flow, jobs) =>
      save(folder, 'wormhole.json', {
        project: 'shop',
        instances,
        flows: [...(flow ? [flowInto(table, flow)] : []), BACKUP],
        jobs,
      }),
    run: (...flags) => json('run', manifest, ...flags),
    letters: (command, ...flags) => json('dead-letters', command, manifest, '--flow', 'orders', ...flags),
    ids: async () => (await query(`select id from ${table} order by 1`)).flat().map(Number),
  };
}

describe('wormhole run --job', () => {
  it("runs the guide's example", SLOW, async () => {
    const manifest = packagePath('examples/replay/wormhole.yaml');
    expect(readFileSync(packagePath('docs/guides/jobs.md'), 'utf8')).toContain(
      readFileSync(manifest, 'utf8'),
    );
    const data = ['--data', temporaryFolder()];
    const run = async (...flags) =>
      JSON.parse((await wormhole(['run', manifest, ...data, '--json', ...flags])).stdout);

    expect((await run('--input', packagePath('examples/users/feed.jsonl'))).flows.history.written).toBe(10);
    expect((await run('--job', 'check')).job.verification).toMatchObject({
      keys: { matching: 5, missing: 0, differing: 0 },
      failedRows: 1,
    });
    expect((await run('--job', 'mend')).flows.names).toMatchObject({ read: 9, written: 5 });
    expect((await run('--job', 'births')).flows.births.written).toBe(4);
  });

  it('stops on Ctrl-C, and resumes without appending a row twice', SLOW, async () => {
    const ids = Array.from({ length: 40 }, (_, id) => id);
    const own = project(ids);
    own.save({ sink: { mode: 'append' } }, [{ name: 'rebuild', flow: 'orders', rowsPerSecond: 8 }]);
    await own.run('--input', own.feed);
    await query(`drop table ${own.table}`);

    const running = startWormhole(['run', own.manifest, '--job', 'rebuild', '--json', ...own.data]);
    await waitUntil('rows land', async () => (await own.ids()).length > 0);
    running.child.kill('SIGINT');
    expect(await running.finished).toMatchObject({ status: 1, stderr: expect.stringContaining('--resume') });
    const { written } = JSON.parse(running.output.stdout).flows.orders;
    expect(written).toBeLessThan(ids.length);
    expect(await own.ids()).toHaveLength(written);

    expect(await own.run('--job', 'rebuild', '--resume')).toMatchObject({
      status: 0,
      flows: { orders: { read: 40, written: 40 } },
    });
    expect(await own.ids()).toEqual(ids);
  });

  it('refuses an unknown Job, and fails one that finds nothing', SLOW, async () => {
    const own = project([1]);
    own.save({}, [{ name: 'rebuild', flow: 'orders', to: '2001-01-01' }]);
    await own.run('--input', own.feed);
    expect(await own.run('--job', 'rebuild')).toMatchObject({ status: 1, job: { state: 'failed' } });
    expect(await wormhole(['run', own.manifest, '--job', 'rebiuld', ...own.data])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Did you mean "rebuild"'),
    });
  });
});

it('wormhole dead-letters pages through them, shows, discards and redrives', SLOW, async () => {
  const own = project([1, 2, 3, 4]);
  await query(
    `create table ${own.table} (id int primary key constraint small check (id < 2), ${SYSTEM_COLUMNS})`,
  );
  own.save({});
  await own.run('--input', own.feed);

  const first = await own.letters('list', '--limit', '2');
  const second = await own.letters('list', '--after', first.next);
  expect([...first.letters, ...second.letters].map(({ offset }) => offset)).toEqual([1, 2, 3]);
  expect((await own.letters('show', second.letters[0].id)).record.value).toBe(ums('id:int', [['i', 4, 4]]));
  expect(await own.letters('discard', first.letters[0].id)).toEqual({ status: 0, discarded: 1 });

  await query(`alter table ${own.table} drop constraint small`);
  expect(await own.letters('redrive', '--all')).toMatchObject({
    status: 0,
    flows: { orders: { read: 2, written: 2 } },
  });
  expect(await own.ids()).toEqual([1, 3, 4]);
  expect((await own.letters('list')).letters).toEqual([]);
});

describe('wormhole dev', () => {
  it('drains a Flow when its pause is lifted', SLOW, async () => {
    const own = project([1, 2]);
    own.save({ paused: true });
    const running = startWormhole(['dev', own.manifest, '--input', own.feed, ...own.data]);
    await running.prints('paused');
    own.save({});
    await running.prints('Parked earlier');
    expect(await own.ids()).toEqual([1, 2]);
  });

  it("fills in a new Flow's history", SLOW, async () => {
    const own = project([1, 2]);
    own.save();
    await own.run('--input', own.feed);
    own.save({ startFrom: '2024-01-01' });
    const { status, stdout } = await wormhole(['dev', own.manifest, '--once', ...own.data]);
    expect([status, stdout.match(/Job orders .*/g)]).toEqual([0, ['Job orders is done.']]);
    expect(await own.ids()).toEqual([1, 2]);
  });

  it('begins a history after the input is backed up', SLOW, async () => {
    const own = project([1, 2]);
    own.save({ startFrom: '2024-01-01' });
    const { status, stdout } = await wormhole([
      'dev',
      own.manifest,
      '--once',
      '--input',
      own.feed,
      ...own.data,
    ]);
    expect(status, stdout).toBe(0);
    expect(await own.ids()).toEqual([1, 2]);
  });

  it('ends with status 1 after a history that failed', SLOW, async () => {
    const own = project([]);
    own.save({ startFrom: '2024-01-01' });
    const { status, stdout } = await wormhole(['dev', own.manifest, '--once', ...own.data]);
    expect([status, stdout]).toEqual([1, expect.stringContaining('Job orders failed.')]);
  });

  it('waits for a history although a row was undelivered', SLOW, async () => {
    const own = project([1, 2]);
    own.save();
    await own.run('--input', own.feed);
    own.save({ startFrom: '2024-01-01' });
    const folder = own.data[1];
    const session = new DevSession(
      await LocalRuntime.start({ folder, keepsTable: false }),
      folder,
      undefined,
    );
    onTestFinished(() => session.close());
    await session.start(await readManifest(own.manifest));
    session.isAllDelivered = false;

    await session.settle();

    expect([await own.ids(), session.isAllDelivered]).toEqual([[1, 2], false]);
  });
});
