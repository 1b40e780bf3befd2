import { createHash, createHmac } from 'node:crypto';
import { expect, it } from 'vitest';
import { canal, dms, json, maxwell, postgresEvent, sourceOf, withSchema } from '../support/changes.ts';
import { ORDERS, ums } from '../support/messages.ts';
import { change, openMirror, SHOP, WIDE_SOURCE } from '../support/mirror.ts';
import { found } from '../support/origin.ts';
import { openPlatform } from '../support/platform.ts';
import { allTypesSent, replayRegistry } from '../support/registry.ts';
import { eraseOn, foldersWith, traceOn } from '../support/rows.ts';

const [CARD, EMAIL] = ['4111-secret', 'someone@example.com'];
const HASH = createHash('sha256').update(EMAIL).digest('hex');
const mask = { drop: ['card'], hash: ['EMAIL'] };
const row = { id: 1, card: CARD, email: EMAIL };
const earlier = { card: `${CARD}2`, email: `old.${EMAIL}` };
const FIELDS = Object.entries({ id: 'int32', card: 'string', email: 'string' }).map(([field, type]) => ({
  field,
  type,
}));
const traces = async ({ objects }) => [
  ...(await foldersWith(objects, CARD)),
  ...(await foldersWith(objects, EMAIL)),
];

it.each([
  ['ums', ums('id:int, card:string, email:string', [['i', 1, 1, CARD, EMAIL]])],
  ['debezium', postgresEvent('u', 8, row, { before: { id: 1, ...earlier } })],
  ['debezium', withSchema(postgresEvent('c', 8, row), FIELDS)],
  ['connect', { key: json({ id: 1 }), value: json(row) }],
  [
    'canal',
    canal('UPDATE', [row], {
      old: [earlier],
      sql: `update '${CARD}'`,
      mysqlType: { id: 'int', card: 'text', email: 'text' },
    }),
  ],
  ['maxwell', maxwell('update', row, { old: earlier, query: `update '${CARD}'` })],
  ['dms', dms('insert', row)],
])(
  'drops and hashes in %s before the backup, a parked batch or the sink, and hashes only once',
  async (format, message) => {
    const shop = await openPlatform({ sources: sourceOf(format, { mask }), paused: true });
    await shop.send(message);
    expect([await traces(shop), await foldersWith(shop.objects, HASH)]).toEqual([[], ['backup', 'parked']]);
    await shop.edit({ paused: false });
    await shop.drain();
    expect(await shop.rows(`to_jsonb(${shop.name}) - 'ums_id_' - 'ums_ts_' - 'ums_active_'`)).toEqual([
      [`{"id": 1, "email": "${HASH}"}`],
    ]);
    expect(found(await shop.runJob({ verify: true }))).toEqual({ matching: 1 });
  },
);

it('keeps the values out of dead letters, also those of a message that cannot be read', async () => {
  const shop = await openPlatform({ sources: sourceOf('ums', { mask }) });
  await shop.send(
    ums('id:int, card:string, email:string', [['i', 1, 'one', CARD, EMAIL]]),
    `{"card": "${CARD}"`,
  );
  expect([(await shop.deadLetters()).map(({ code }) => code), await traces(shop)]).toEqual([
    ['BAD_VALUE', 'WITHHELD'],
    [],
  ]);
});

it("hashes a key with the salt, in Kafka's key too, and is traced and erased by the plain value", async () => {
  const salt = 'sixteen characters';
  const shop = await openPlatform({
    sources: sourceOf('connect', { mask: { hash: ['email'], salt } }),
    sink: { keys: ['email'] },
  });
  const key = json({ email: EMAIL });
  await shop.send({ key, value: json({ email: EMAIL, age: 1 }) }, { key });
  expect(await shop.rows('email, ums_active_')).toEqual([
    [createHmac('sha256', salt).update(EMAIL).digest('hex'), '0'],
  ]);
  expect((await traceOn(shop, { email: EMAIL })).changes.map(({ operation }) => operation).at(-1)).toBe('d');
  await eraseOn(shop, [{ email: EMAIL }]);
  expect([await shop.rows('email'), await traces(shop), await foldersWith(shop.objects, salt)]).toEqual([
    [],
    [],
    [],
  ]);
});

it("names one table's column of a mirror", async () => {
  const mirror = await openMirror({ sources: [{ ...WIDE_SOURCE, mask: { drop: ['customers.card'] } }] });
  await mirror.write(
    change('customers', 'c', 8, { id: 1, card: CARD }),
    change('games', 'c', 16, { id: 1, card: 'ace' }),
  );
  expect([
    await mirror.columns('customers'),
    await mirror.live('games', 'card'),
    await traces(mirror),
  ]).toEqual([[['id', 'numeric']], [['ace']], []]);
});

it.each([
  ['a column of one table', ORDERS, 'card_number', true],
  ['a column of any table', SHOP, 'emial_address', true],
  ['a table', SHOP, 'order.card', true],
  ['nothing', ORDERS, 'card', false],
  ["another table's column", SHOP, 'ip', false],
])('says whether it misspells %s', async (_, namespace, name, isMisspelt) => {
  const mask = { drop: [name] };
  const platform = await (namespace === SHOP
    ? openMirror({ sources: [{ ...WIDE_SOURCE, mask }] })
    : openPlatform({ sources: sourceOf('debezium', { mask }) }));
  const cells = { id: 1, card: CARD, email_address: EMAIL };
  const { report } = await platform.send(
    namespace === SHOP ? change('orders', 'c', 8, cells) : postgresEvent('c', 8, cells),
  );
  expect(JSON.stringify(report.flows).includes(`NOT_MASKED:${name}`)).toBe(isMisspelt);
});

it('masks Avro, and leaves every other column as it was', async () => {
  const { records, answers } = allTypesSent('postgres', 'avro');
  const rowsWith = async (more) => {
    const { instance } = await replayRegistry(answers);
    const source = {
      namespace: ORDERS,
      format: 'debezium',
      table: 'all_types',
      registry: 'schemas',
      ...more,
    };
    const shop = await openPlatform({ instances: [instance], sources: [source] });
    await shop.send(...records);
    expect(found(await shop.runJob({ verify: true }))).toEqual({ matching: expect.any(Number) });
    return (await shop.rows(`id, to_jsonb(${shop.name})`)).map(([, text]) => JSON.parse(text));
  };
  const plain = await rowsWith({});
  expect(plain.some(({ a_uuid }) => a_uuid)).toBe(true);
  expect(await rowsWith({ mask: { drop: ['a_uuid'] } })).toEqual(
    plain.map(({ a_uuid, ...others }) => others),
  );
});
