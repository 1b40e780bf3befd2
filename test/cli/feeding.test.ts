import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, it } from 'vitest';
import { packagePath } from '../../shared/core/package-path.ts';
import { save, startWormhole, wormhole } from '../support/cli.ts';
import { query, uniqueName } from '../support/database.ts';
import { ums } from '../support/messages.ts';
import { temporaryFolder } from '../support/objects.ts';
import { flowInto } from '../support/stream.ts';

const balance = (amount) => JSON.stringify({ id: 1, amount });
const maxwell = (more) =>
  JSON.stringify({
    database: 'shop',
    table: 'orders',
    type: 'insert',
    ts: 1772355600,
    data: { id: 1 },
    ...more,
  });
const UMS = ums('id:int', [['i', 1, 1]]);
const KCAT = JSON.stringify({ topic: 'shop', partition: 0, offset: 7, ts: 1, payload: balance(1) });
const APPEND = { mode: 'append', keys: [] };

function project({ source, sink, url = inject('postgresUrl') } = {}) {
  const [folder, table] = [temporaryFolder(), uniqueName()];
  const manifest = save(folder, 'manifest.json', {
    project: 'shop',
    instances: [{ system: 'postgresql', name: 'dw', url }],
    sources: [{ namespace: 'kafka.local.shop.orders', format: 'json', ...source }],
    flows: [flowInto(table, { sink })],
  });
  return {
    folder,
    manifest,
    data: ['--data', join(folder, 'data')],
    run: (input, ...flags) => wormhole(['run', manifest, '--input', '-', ...flags], { input }),
    amounts: async () => (await query(`select amount::int from ${table}`)).flat(),
  };
}

describe('a run without --data', () => {
  const fields = [
    { name: 'amount', type: 'long', rename: 'ums_id_' },
    { name: 'id', type: 'long' },
  ];

  it.each([
    ['JSON without ids', {}, `${balance(1)}\n${balance(2)}`, 'start at 0'],
    [
      'Maxwell without positions, after UMS',
      { source: { format: 'maxwell' } },
      `${UMS}\n${maxwell()}`,
      'start at 0',
    ],
    ['an append', { source: { format: 'ums' }, sink: APPEND }, UMS, 'adds its rows again'],
  ])('warns once of %s', async (_, settings, input, cause) => {
    const { stderr } = await project(settings).run(input);
    expect(stderr).toMatch(new RegExp(`^Warning: Flow "orders": .*${cause}.*the same --data DIR.\n$`));
  });

  it.each([
    ['JSON with ids', { source: { schema: { fields } } }, balance(1)],
    [
      'Maxwell with positions',
      { source: { format: 'maxwell' } },
      maxwell({ position: 'bin.000001:4', xoffset: 0 }),
    ],
    ['records with their own offsets', {}, KCAT],
    ['a database that ends with it', { url: 'embedded' }, balance(1)],
  ])('says nothing of %s', { timeout: 60_000 }, async (_, settings, input) => {
    expect(await project(settings).run(input)).toMatchObject({ status: 0, stderr: '' });
  });
});

describe('input that was fed before', { timeout: 60_000 }, () => {
  it('is named, and counts as new only with --as-new', async () => {
    const { folder, manifest, data, amounts } = project();
    const files = [10, 20, 10].map((amount, day) => save(folder, `day${day}`, balance(amount)));
    const { stderr } = await wormhole(['run', manifest, ...data, '--input', ...files]);
    expect(stderr).toMatch(/^Note: \S+day2 repeats 1 message fed before from \S+day0\..*--as-new\.\n$/);
    expect(await amounts()).toEqual(['20']);

    expect((await wormhole(['run', manifest, ...data, '--as-new', '--input', files[2]])).stderr).toBe('');
    expect(await amounts()).toEqual(['10']);
  });

  it('is appended once for each --as-new', async () => {
    const { run, data, amounts } = project({ sink: APPEND });
    await run(balance(5), ...data);
    await run(balance(5), ...data, '--as-new');
    expect((await run(balance(5), ...data)).stderr).toContain('standard input repeats 1 message fed before.');
    expect(await amounts()).toEqual(['5', '5']);
  });

  it('is named by wormhole dev when a file goes back, and not when it grows', async () => {
    const { folder, manifest, data, amounts } = project();
    const feed = save(folder, 'feed', `${balance(10)}\n`);
    const dev = startWormhole(['dev', manifest, ...data, '--port', '0', '--input', feed]);
    await dev.prints('Ready.');
    appendFileSync(feed, `${balance(20)}\n`);
    await expect.poll(amounts, { timeout: 20_000 }).toEqual(['20']);
    expect(dev.output.stderr).not.toContain('repeats');
    save(folder, 'feed', `${balance(10)}\n`);
    await dev.prints('repeats 1 message');
  });
});

it('says once that a file is read by line, when a message in it spans lines', async () => {
  const { run, data } = project();
  const { stderr } = await run(`${balance(1)}\n{\n "id": 2,\n "amount": 2\n}\n`, ...data);
  expect(stderr.match(/^Note: .*/gm)).toEqual([expect.stringMatching(/-:2 .* one message to a line/)]);
});

describe('wormhole sql --manifest', () => {
  async function rowsOf(text, manifest, file, input) {
    const result = await wormhole(['sql', text, '--manifest', manifest, '--input', file, '--json'], {
      input,
    });
    expect(result).toMatchObject({ status: 0, stderr: '' });
    return JSON.parse(result.stdout).payload.map(({ tuple }) => tuple);
  }
  const example = (name, feed) =>
    ['wormhole.yaml', feed].map((file) => packagePath(`examples/${name}/${file}`));

  it("reads the tutorial's JSON by its source", async () => {
    const text = 'select price * qty as total from orders where id = 2';
    expect(await rowsOf(text, ...example('tutorial', 'orders.jsonl'))).toEqual([
      ['0.30', '2', expect.stringContaining('09:05:00'), 'i'],
    ]);
  });

  it('reads a format of changes', async () => {
    expect(await rowsOf('select * from increment', ...example('debezium', 'feed.jsonl'))).not.toEqual([]);
  });

  it('takes the source that the query names, with its zone, and leaves UMS of other tables apart', async () => {
    const sources = [
      { namespace: 'kafka.local.bank.fees', format: 'json' },
      { namespace: 'kafka.local.bank.pay', format: 'json', timeZone: '+08:00' },
    ];
    const manifest = save(temporaryFolder(), 'm.json', { project: 'bank', sources });
    const input = ['{"note":null,"gone":null}', '{"note":"a"}', UMS].join('\n');
    const rows = await rowsOf('select note, gone, from_unixtime(0) as t from pay', manifest, '-', input);
    expect(rows.map((row) => row.toSpliced(4, 2))).toEqual([
      [null, null, '1970-01-01 08:00:00', '0'],
      ['a', null, '1970-01-01 08:00:00', '1'],
    ]);
  });
});
