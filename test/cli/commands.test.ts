import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, it } from 'vitest';
import { FolderObjectStore } from '../../cli/local/folder-object-store.ts';
import { packagePath } from '../../shared/core/package-path.ts';
import { freePort } from '../services/servers.ts';
import { save, startWormhole, wormhole } from '../support/cli.ts';
import { query, uniqueName } from '../support/database.ts';
import { TIME, ums } from '../support/messages.ts';
import { setAsideAs, temporaryFolder } from '../support/objects.ts';
import { flowInto } from '../support/stream.ts';

const order = (id, options) => ums('id:int, name:string', [['i', id, id, 'Ann']], options);
const manifestOf = (flows, url = inject('postgresUrl')) => ({
  project: 'shop',
  instances: [{ system: 'postgresql', name: 'dw', url }],
  flows,
});
const ZERO = { read: 0, written: 0, stale: 0, filtered: 0, skipped: 0, deadLettered: 0, parked: 0 };

it('prints its version', async () => {
  const { version } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8'));
  expect(await wormhole(['--version'])).toMatchObject({ status: 0, stdout: `${version}\n` });
});

describe('wormhole sql', () => {
  const USER = ums(
    'key:int, value1:string, value2:long',
    [
      ['i', 1, '23', 'aa', '45888'],
      ['u', 2, '33', null, '43222'],
    ],
    {
      namespace: 'kafka.kafka01.datatopic.user.*.*.*',
    },
  );
  const sql = (text, input, ...flags) => wormhole(['sql', text, '--input', '-', ...flags], { input });

  it('prints a table', async () => {
    const { status, stdout } = await sql('select key, value1 from user', USER);
    expect(status).toBe(0);
    expect(
      stdout
        .split('\n')
        .map((line) => line.trim().split(/ {2,}/))
        .toSpliced(1, 1),
    ).toEqual([
      ['key', 'value1', 'ums_id_', 'ums_ts_', 'ums_op_'],
      ['23', 'aa', '1', TIME, 'i'],
      ['33', 'NULL', '2', TIME, 'u'],
      [''],
    ]);
  });

  it('prints one UMS message, which is valid input', async () => {
    const first = await sql('select value2 * 2 as twice from user', `${order(1)}\n${USER}`, '--json');
    const second = await sql('select twice + 1 as odd from user where ums_op_ = "u"', first.stdout, '--json');
    expect(JSON.parse(second.stdout).payload).toEqual([{ tuple: ['86445', '2', TIME, 'u'] }]);
  });

  it('points at a mistake, and exits with 2', async () => {
    const { status, stderr } = await sql('select key,\n  valeu1 from user', USER);
    expect([status, stderr]).toEqual([
      2,
      'Line 2, column 3: Unknown column "valeu1". Did you mean "value1"?\n    valeu1 from user\n    ^\n',
    ]);
  });

  it('names the line of a bad message, prints the rest, and exits with 1', async () => {
    const { status, stdout, stderr } = await sql('select name from orders', `${order(1)}\n{"op":`);
    expect([status, stdout, stderr]).toEqual([
      1,
      expect.stringContaining('Ann'),
      expect.stringContaining('-:2: The message is not valid JSON'),
    ]);
  });
});

describe('wormhole run', () => {
  async function run(manifest, lines, folder = temporaryFolder()) {
    const [manifestPath, input] = [
      save(folder, 'manifest.json', manifest),
      save(folder, 'in.jsonl', lines.join('\n')),
    ];
    const result = await wormhole([
      'run',
      manifestPath,
      '--input',
      input,
      '--data',
      join(folder, 'data'),
      '--json',
    ]);
    return { ...result, objects: new FolderObjectStore(join(folder, 'data')) };
  }

  it('delivers to every Stream, and prints the counts of every Flow', async () => {
    const table = uniqueName();
    const flows = [
      flowInto(table),
      flowInto(uniqueName(), { name: 'idle', stream: 'other', source: 'kafka.local.shop.users' }),
    ];
    const { status, stdout } = await run(manifestOf(flows), [
      order(1),
      order(1),
      order(2, { namespace: 'a.b.c.d' }),
    ]);

    expect(status).toBe(0);
    expect(JSON.parse(stdout)).toEqual({
      flows: { orders: { ...ZERO, read: 2, written: 1, stale: 1 }, idle: ZERO },
      unmatched: 1,
    });
    expect(await query(`select id from ${table}`)).toEqual([['1']]);
  });

  it("gives a message without a namespace, broken or not, to the manifest's only source", async () => {
    const { status, stdout, objects } = await run(manifestOf([flowInto(uniqueName())]), [
      '{"op":',
      order(1, { namespace: '' }),
    ]);
    expect([status, JSON.parse(stdout).flows.orders]).toEqual([
      1,
      { ...ZERO, read: 2, written: 1, deadLettered: 1 },
    ]);
    expect(await setAsideAs(objects, 'dead-letters')).toMatchObject([
      { record: { offset: 0, value: Buffer.from('{"op":') } },
    ]);
  });

  it('parks under the data folder when the database is down, and says so', async () => {
    const { status, stderr, objects } = await run(
      manifestOf([flowInto('t')], `postgres://app@127.0.0.1:${await freePort()}`),
      [order(1)],
    );
    expect([status, stderr]).toEqual([1, expect.stringContaining('orders: 1 row parked. Cannot reach')]);
    expect(await setAsideAs(objects, 'parked')).toHaveLength(1);
  });

  it.each([
    [['run', 'wormhole.yaml'], 'Give --input FILE... or --job NAME.'],
    [['run', 'absent.yaml', '--input', 'x'], 'Cannot read absent.yaml: there is no such file'],
    [
      ['run', packagePath('examples/users/wormhole.yaml'), '--input', 'absent.jsonl'],
      'Cannot read absent.jsonl',
    ],
    [['runn'], 'Did you mean run?'],
  ])('exits with 2 for %j', async (args, message) => {
    expect(await wormhole(args)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  });
});

describe('wormhole dev', () => {
  it('shows its table and counts, follows its files, and keeps its data', {
    timeout: 120_000,
  }, async () => {
    const folder = temporaryFolder();
    const example = (name) => readFileSync(packagePath(`examples/users/${name}`), 'utf8');
    const [manifest, feed] = ['wormhole.yaml', 'feed.jsonl'].map((name) => save(folder, name, example(name)));
    const args = ['dev', manifest, '--data', join(folder, 'data'), '--postgres-port', '0'];
    const dev = startWormhole([...args, '--input', feed]);
    await dev.prints('Ready.');

    expect(dev.output.stdout).toMatch(/9007199254740993 +Eli +17 .*user-ages +10 +5 +4 +0 +0 +1 +0\n/s);
    expect(await wormhole(args)).toMatchObject({ status: 2, stderr: expect.stringContaining('is using') });

    save(folder, 'wormhole.yaml', example('wormhole.yaml').replace('sink:', 'snik:'));
    await dev.prints('Did you mean "sink"?');
    save(
      folder,
      'wormhole.yaml',
      example('wormhole.yaml').replace('id, name', "id, 'edited' as name").replace('demo\n', 'renamed\n'),
    );
    await dev.prints('Project renamed');
    appendFileSync(feed, example('feed.jsonl').trim().split('\n').at(-1).replace('"8"', '"9"'));
    await dev.prints('edited');
    expect(dev.output.stdout).toMatch(/user-ages +1 +1 +0/);
    dev.child.kill('SIGINT');
    expect((await dev.finished).status).toBe(0);

    const again = startWormhole(args);
    await again.prints('Ready.');
    const url = /psql (\S+)/.exec(again.output.stdout)[1];
    expect(await query('select name from user_ages where ums_active_ = 1 order by id', url)).toEqual([
      ['Ada'],
      ['Bo Berg'],
      ['Dara'],
      ['edited'],
    ]);
  });
});
