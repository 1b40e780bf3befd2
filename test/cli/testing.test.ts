import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { readEnvironment } from '../../cdk/environment-file.ts';
import { initCommand } from '../../cli/commands/init.ts';
import { testCommand } from '../../cli/commands/test.ts';
import { readManifest } from '../../cli/input/manifest-file.ts';
import { loadTests, testFlow } from '../../cli/testing/index.ts';
import { packagePath } from '../../shared/core/package-path.ts';
import { canal, json } from '../support/changes.ts';
import { save } from '../support/cli.ts';
import { change, SHOP, WIDE_SOURCE } from '../support/mirror.ts';
import { temporaryFolder } from '../support/objects.ts';

/** No store of these is there to answer. */
function manifestWith(flow, more) {
  const instances = ['mongodb', 'mysql'].map((system) => ({
    system,
    name: 'far',
    url: `${system}://${system === 'mysql' ? 'app@' : ''}127.0.0.1:1`,
  }));
  const flows = [
    {
      name: 'orders',
      source: 'kafka.local.shop.orders',
      sink: { namespace: 'mongodb.far.shop.orders', keys: ['id'] },
      ...flow,
    },
  ];
  const folder = temporaryFolder();
  return { folder, manifest: save(folder, 'wormhole.json', { project: 'shop', instances, flows, ...more }) };
}

const pick = ({ manifest }) => ({ manifest });
const withSql = (sql, flow) => manifestWith({ steps: [{ sql }], ...flow });

function printed() {
  const spies = ['log', 'error'].map((name) => vi.spyOn(console, name).mockImplementation(() => {}));
  return () => spies.flatMap((spy) => spy.mock.calls).join('\n');
}

describe('the examples', async () => {
  for (const { name, run } of await loadTests(packagePath('examples')))
    it(name.slice(name.lastIndexOf('examples')), run);
});

describe('a test', () => {
  it('fails with a table of the differences', async () => {
    const test = {
      ...pick(withSql('select id, n * 2 as twice from orders')),
      rows: [1, 2, 3].map((id) => ({ id, n: id })),
    };
    const failing = testFlow({
      ...test,
      expect: {
        rows: [
          { id: 1, twice: '2.0' },
          { id: 2, twice: 5 },
          { id: 4, twice: 8 },
        ],
        counts: { written: 2 },
      },
    });
    await expect(failing).rejects.toThrow(
      /written +2 +3.*differs +id=2 +twice +5 +4\nmissing +id=4, twice=8\nextra +id=3, twice=6/s,
    );
    await expect(testFlow({ ...test, expect: { rows: [{ id: 1, twyce: 2 }] } })).rejects.toThrow(
      /no such column +twyce/,
    );
  });

  it('fails on a dead letter, a parked row or a missed message that it does not expect', async () => {
    const test = { ...pick(manifestWith()), messages: ['{'], rows: [{ id: 1 }] };
    await expect(testFlow({ ...test, expect: { rows: [{ id: 1 }] } })).rejects.toThrow(
      /deadLettered +0 +1\nNOT_JSON/,
    );
    await expect(testFlow({ ...test, expect: { deadLetters: ['OTHER'] } })).rejects.toThrow(
      /OTHER +NOT_JSON/,
    );
    await testFlow({ ...test, expect: { deadLetters: ['NOT_JSON'] } });
    await expect(
      testFlow({ ...test, table: 'users', expect: { deadLetters: ['NOT_JSON'] } }),
    ).rejects.toThrow(/unmatched +0 +1/);
    await expect(
      testFlow({ ...pick(withSql('select typo from orders')), rows: [{ id: 1 }] }),
    ).rejects.toThrow(/parked +0 +1.*typo/s);
  });

  it.each([
    [
      "select id, sum(n) as n, max(ums_id_) as ums_id_, max(ums_ts_) as ums_ts_, 'u' as ums_op_ from orders group by id",
      [
        { id: 1, n: 1 },
        { id: 1, n: 2 },
      ],
      'cut into batches',
    ],
    [
      'select * from orders',
      [
        { id: 1, n: 1, ums_id_: 1 },
        { id: 1, n: 2, ums_id_: 1 },
      ],
      'depends on',
    ],
    [
      'select * from orders where n > 0',
      [
        { id: 1, n: 1, ums_id_: 1 },
        { id: 1, n: 0, ums_id_: 2 },
      ],
      undefined,
    ],
    ['select id, uuid() as random, current_date() as today from orders', [{ id: 1 }, { id: 2 }], undefined],
  ])('tells whether "%s" depends on order', async (sql, rows, words) => {
    const test = { ...pick(withSql(sql)), rows };
    expect(await testFlow(test).then(() => undefined, String)).toEqual(
      words && expect.stringContaining(words),
    );
    await testFlow({ ...test, anyOrder: false });
  });

  it('shows the order that changes a column which is never updated', async () => {
    const sink = { namespace: 'mysql.far.shop.orders', keys: ['id'], neverUpdate: ['n'] };
    const manifest = pick(manifestWith({ sink }));
    await expect(
      testFlow({
        ...manifest,
        rows: [
          { id: 1, n: 1 },
          { id: 1, n: 2 },
        ],
      }),
    ).rejects.toThrow(/\[1\] \[2\].*n +2 +1/s);
  });

  it('has a clock, secrets and stubs for lookups', async () => {
    const lookup = { from: 'mysql.far.crm', sql: `select since from customers where (id) in (\${customer})` };
    const sql =
      "select id, datediff(current_date(), since) as days, md5(secret('salt')) as hash from increment";
    const test = {
      ...pick(manifestWith({ steps: [{ lookup }, { sql }] })),
      now: '2026-03-11',
      rows: [
        { id: 1, customer: 7 },
        { id: 2, customer: 8 },
      ],
      secrets: { salt: 'a' },
    };
    const lookups = [
      {
        from: 'mysql.far.crm',
        columns: { since: 'date' },
        answers: [{ key: 7, row: { since: '2026-03-01' } }],
      },
    ];
    const hash = '0cc175b9c0f1b6a831c399e269772661';
    expect((await testFlow({ ...test, lookups })).rows).toEqual([
      { id: 1, days: 10, hash },
      { id: 2, days: null, hash },
    ]);
    await expect(testFlow(test)).rejects.toThrow('no stub for the lookup in mysql.far.crm');
  });

  it('of a mirror has to list every table that gets rows, and knows of a TRUNCATE', async () => {
    const flow = { source: SHOP, sink: { namespace: 'mysql.far.shop.*' }, onTruncate: 'delete' };
    const messages = [
      change('a', 'c', 1, { id: 1 }),
      change('a', 't', 2, null),
      change('a', 'c', 3, { id: 2 }),
      change('b', 'c', 4, { id: 1 }),
    ];
    const test = { ...pick(manifestWith(flow, { sources: [WIDE_SOURCE] })), messages };
    await testFlow({ ...test, expect: { tables: { a: [{ id: 2 }], b: [{ id: 1 }] } } });
    await expect(testFlow({ ...test, expect: { tables: { a: [{ id: 2 }] } } })).rejects.toThrow(/"b" differ/);
  });

  it('of an append counts each row as often as it is there', async () => {
    const test = {
      ...pick(
        withSql('select explode(array(n, n)) as n from orders', {
          sink: { namespace: 'mysql.far.shop.log', mode: 'append' },
        }),
      ),
      rows: [{ n: 1 }],
    };
    await testFlow({ ...test, expect: { rows: [{ n: 1 }, { n: 1 }] } });
    await expect(testFlow({ ...test, expect: { rows: [{ n: 1 }] } })).rejects.toThrow('extra');
  });
});

describe('wormhole test', () => {
  const FILE = `tests:
  # Every digit counts.
  - name: a <b> & "c"
    rows:
      - { id: 9007199254740993, price: 1.10, code: 007, big: 0.12345678901234567890123 }
`;

  it('fails a test that expects nothing, records its rows with every digit, and writes JUnit', async () => {
    const [{ folder, manifest }, output] = [manifestWith(), printed()];
    const [path, junit] = [save(folder, 'wormhole.test.yaml', FILE), join(folder, 'reports/junit.xml')];
    expect(await testCommand([folder], { junit })).toBe(1);
    expect(readFileSync(junit, 'utf8')).toMatch(
      /tests="1" failures="1".*name="a &#60;b&#62; &#38; &#34;c&#34;".*<failure message="It expects nothing/s,
    );

    expect(await testCommand([path], { record: true })).toBe(0);
    expect(readFileSync(path, 'utf8')).toBe(`${FILE}    expect:
      rows:
        - { id: "9007199254740993", price: "1.10", code: "007", big: "0.12345678901234567890123" }
      counts: { read: 1, written: 1 }
`);
    expect(await testCommand([manifest], {})).toBe(0);
    save(folder, 'wormhole.test.yaml', `${FILE}    expect: { rows: [{ id: 9007199254740992 }] }`);
    expect(await testCommand([manifest], {})).toBe(1);
    expect(output()).toContain('1 passed, 0 failed');
  });

  it.each([
    ['tests:\n  - rows: [{ id: 1 }]\n    expected: {}', /test.yaml:3: .*Did you mean "expect"/],
    ['tests:\n  - flow: nope\n    rows: [{ id: 1 }]', /test.yaml:2: .*Set "flow" .*orders/],
    ['tests: []', /at least one test/],
  ])('refuses %j with its line', async (text, message) => {
    printed();
    await expect(testCommand([save(manifestWith().folder, 'wormhole.test.yaml', text)], {})).rejects.toThrow(
      message,
    );
  });
});

describe('wormhole init', () => {
  it.each([
    ['mirror', 'shop.public.*'],
    ['users', 'app'],
    ['json', 'events'],
    ['debezium', 'events'],
  ])("writes a project for the %s example's feed, whose test passes", async (name, topic) => {
    const [folder, output] = [join(temporaryFolder(), 'my project'), printed()];
    await initCommand(folder, { input: packagePath(`examples/${name}/feed.jsonl`) });
    expect(await testCommand([folder], {}), output()).toBe(0);
    const { manifest, warnings } = await readManifest(join(folder, 'wormhole.yaml'), {
      values: join(folder, 'values/prod.yaml'),
    });
    expect([manifest.project, manifest.sources[0].topic, warnings]).toEqual(['my-project', topic, []]);
    expect(readEnvironment(join(folder, 'environments/prod.yaml')).streams).toMatchObject([{ name: 'main' }]);
    await expect(initCommand(folder, { input: packagePath('examples/users/feed.jsonl') })).rejects.toThrow(
      'overwrite',
    );
  });

  it('says which keys it has guessed', async () => {
    const [folder, output] = [temporaryFolder(), printed()];
    const lines = [
      canal('INSERT', [{ id: '1' }], { table: 'a' }),
      canal('INSERT', [{ name: 'x' }], { table: 'b' }),
      canal('INSERT', [{ name: 'x' }], { table: 'c', pkNames: ['name'] }),
      json({ broken: true }).slice(0, 5),
    ];
    await initCommand(folder, { input: save(folder, 'feed.jsonl', lines.join('\n')), topics: 'cdc' });
    expect((await readManifest(join(folder, 'wormhole.yaml'))).manifest.flows[0].tables).toEqual({
      keys: { a: ['id'] },
      append: ['b'],
    });
    expect(output()).toMatch(/no key for a,.*no key for b,/s);
  });
});
