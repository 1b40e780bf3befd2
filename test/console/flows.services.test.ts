import { expect, test, vi } from 'vitest';
import { openShop } from '../support/api.ts';
import { cellsOf, fill, press, sees, useBrowser, writeSql } from '../support/browser.ts';
import { query, uniqueName } from '../support/database.ts';
import { binlog } from '../support/log-events.ts';
import { ORDERS, timed, ums } from '../support/messages.ts';
import { change, SHOP, WIDE_SOURCE } from '../support/mirror.ts';
import { replayRegistry, written } from '../support/registry.ts';

const openConsole = useBrowser();
const eventually = (sql) => expect.poll(() => query(sql).catch(() => []));
const starting = (...cells) => expect.toSatisfy((row) => cells.every((cell, index) => row[index] === cell));

test('an analyst pastes a sample, writes SQL, previews, starts the Flow, and its rows land', async () => {
  const { url, ann, admin, grant, grants } = await openShop();
  const table = uniqueName();
  await grant({
    namespaces: [...grants.namespaces, 'kafka.local.pay.fees', `postgresql.dw.postgres.${table}`],
  });
  const sample = '{"id": 9007199254740993, "who": "<img src=x onerror=alert(1)>", "fee": 0.10}';
  const page = await openConsole(url, ann.token);

  await press(page, 'New Flow');
  await fill(page, 'Source namespace', 'kafka.local.pay.fees');
  await fill(page, 'Sample messages', sample);
  await cellsOf(page, 'Source rows').toEqual([starting('9007199254740993', '<img src=x onerror=alert(1)>')]);

  await press(page, 'Add a SQL step');
  await writeSql(page, 'select id, whom from fees');
  await expect.poll(() => page.locator('.cm-lintRange-error').allTextContents()).toEqual(['whom']);
  await writeSql(page, 'select id, ');
  await page.keyboard.type('wh');
  await page.getByRole('option', { name: /^who/ }).click();
  await page.keyboard.type(', cast(fee * 3 as decimal(9, 2)) as total from fees');
  await cellsOf(page, 'Rows of Step 1').toEqual([
    starting('9007199254740993', '<img src=x onerror=alert(1)>', '0.30'),
  ]);

  await page.getByLabel('Instance').selectOption('postgresql.dw');
  await fill(page, 'Database', 'postgres');
  await fill(page, 'Table', table);
  await fill(page, 'Keys', 'id');
  await page.keyboard.press('Enter');
  await sees(page, 'It will create this table');
  await cellsOf(page, 'Changes').toEqual([starting('insert', '9007199254740993')]);
  expect(await query(`select to_regclass('${table}')`)).toEqual([[null]]);

  await fill(page, 'Name', 'fees');
  await press(page, 'Show as YAML');
  await sees(page.getByRole('dialog'), `namespace: postgresql.dw.postgres.${table}`);
  await page.keyboard.press('Escape');
  await press(page, 'Start the Flow');
  await page.getByRole('heading', { name: 'fees', exact: true }).waitFor();
  await admin.post('/local/messages', { topic: 'pay', messages: [sample] });
  await eventually(`select id, total from ${table}`).toEqual([['9007199254740993', '0.30']]);
  await sees(page.getByRole('status'), /1 (row|written)/);
});

test("a source's form has its format's settings, and drops those that the next format lacks", async () => {
  const { url, ann } = await openShop();
  const page = await openConsole(url, ann.token);
  const yaml = async () => {
    await press(page, 'Show as YAML');
    const text = await page.getByRole('dialog').textContent();
    await page.keyboard.press('Escape');
    return text;
  };
  await press(page, 'New Flow');
  await fill(page, 'Source namespace', 'kafka.local.pay.fees');
  await page.getByLabel('Format').selectOption('debezium');
  await page.getByText('Debezium settings').click();
  await fill(page, 'Placeholder', 'unsent');
  await page.getByLabel('Partial updates').selectOption('false');
  expect(await yaml()).toMatch(/placeholder: unsent\s+partialUpdates: false/);

  await page.getByLabel('Format').selectOption('maxwell');
  expect(await yaml()).toMatch(/format: maxwell\s+partialUpdates: false/);
});

test('a broken row is found from the overview, and redriven once the Flow is fixed', async () => {
  const { url, ann, send, table } = await openShop({
    steps: [{ sql: 'select id, cast(amount as int) as amount from orders' }],
  });
  await send(
    ums('id:int, amount:long', [
      ['i', 1, 1, '5'],
      ['i', 2, 2, '3000000000'],
    ]),
  );
  const page = await openConsole(url, ann.token);

  await press(page, 'See why');
  await sees(page, '"3000000000"');
  await press(page, 'Fix the Flow with this message');
  await writeSql(page, 'select id, cast(least(amount, 1200) as int) as amount from orders');
  await cellsOf(page, 'Rows of Step 1').toContainEqual(starting('2', '1200'));
  await press(page, 'Save the Flow');
  await press(page, 'Redrive');
  await sees(page, 'Redrove 1 row: 1 written');
  await sees(page, 'No dead letters');
  expect(await query(`select id, amount from ${table} order by id`)).toEqual([
    ['1', '5'],
    ['2', '1200'],
  ]);

  await page.getByRole('tab', { name: 'Revisions' }).click();
  await sees(page.locator('.added'), 'least(amount');
  await press(page, 'Roll back');
  await press(page.getByRole('dialog'), 'Roll back');
  await sees(page.getByRole('region', { name: 'Revision 3' }).locator('.removed'), 'least(amount');
});

test('a dead letter in Avro is shown decoded, and is the sample for its fix', async () => {
  const { url, ann, admin, send, grant, grants } = await openShop({
    steps: [{ sql: 'select note as id from orders' }],
  });
  const { records, answers } = written('avro');
  await admin.post('/instances', (await replayRegistry(answers)).instance);
  await grant({ namespaces: [...grants.namespaces, 'registry.schemas.*.*'] });
  await ann.post('/projects/shop/sources', { namespace: ORDERS, format: 'json', registry: 'schemas' });
  await send({ value: { base64: records[0].value.toString('base64') } });
  const page = await openConsole(url, ann.token);
  await press(page, 'See why');
  await sees(page, '"amount":-12345678901234567890.0001');
  await press(page, 'Fix the Flow with this message');
  await sees(page.locator('details', { hasText: 'Decoded with' }), '"amount":-12345678901234567890.0001');
  await cellsOf(page, 'Source rows').toEqual([starting('9223372036854775807')]);
});

test('a Flow is paused, started and stopped', async () => {
  const { url, ann } = await openShop();
  const state = () => expect.poll(async () => (await ann.get('/projects/shop/flows/orders/status')).state);
  const page = await openConsole(url, ann.token);
  await page.getByRole('link', { name: /^orders/ }).click();
  await press(page, 'Pause');
  await state().toBe('paused');
  await press(page, 'Start');
  await state().toBe('running');
  await press(page, 'Stop');
  await press(page.getByRole('dialog'), 'Stop');
  await state().toBe('stopped');
});

test('a backfill of the days chosen on the timeline fills the table, and verify reports the rest', async () => {
  const { url, ann, send, table } = await openShop();
  await send(...[1, 2, 3].map((day) => timed([day, `2024-03-0${day} 12:00:00`])));
  await query(`delete from ${table}`);
  const page = await openConsole(url, ann.token);

  await press(page, 'Jobs');
  await press(page, 'New Job');
  await sees(page, 'About 3 rows');
  await page.getByRole('slider', { name: 'First day' }).press('ArrowRight');
  await sees(page, 'About 2 rows');
  await press(page, 'Run it');
  await sees(page, '2 written');
  expect(await query(`select id from ${table} order by id`)).toEqual([['2'], ['3']]);

  await press(page, 'New Job');
  await page.getByRole('dialog').getByText('Verify', { exact: true }).click();
  await press(page, 'Run it');
  await press(page.getByRole('row', { name: /1 missing/ }), 'Report');
  await cellsOf(page, 'Findings').toEqual([starting('missing', 'id=1')]);
  await sees(page, 'The sink differs from the backup: 1 missing.');
  await page.keyboard.press('Escape');

  await press(page, 'Trace');
  await fill(page, 'Value', '1');
  await press(page, 'Trace it');
  await sees(page, 'The sink lacks the row of the last change');
  await sees(page.getByRole('list', { name: 'Timeline' }), 'Insert');
  expect(page.url()).toMatch(/\/trace$/);
});

test("a draft outlives a visit to another page, and does not overwrite a colleague's schema unasked", async () => {
  const { url, ann } = await openShop();
  const route = '/projects/shop/sources/kafka.local.shop.orders';
  const schemaOf = (type) => ({ fields: [{ name: 'id', type }] });
  await ann.post('/projects/shop/sources', {
    namespace: 'kafka.local.shop.orders',
    format: 'json',
    schema: schemaOf('int'),
  });
  const page = await openConsole(url, ann.token);
  await page.getByRole('link', { name: /^orders/ }).click();
  await press(page, 'Edit');
  await page.getByLabel('Type of id').selectOption('long');
  await fill(page, 'Sample messages', '{"id": 1, "note": "new"}');
  await press(page, 'Infer from the sample');
  await page.getByLabel('Type of note').waitFor();

  await press(page, 'Add a lookup');
  await fill(page, 'From', 'postgresql.dw.private');
  await sees(page.getByRole('region', { name: 'Step 1' }), 'grants.namespaces');
  await cellsOf(page, 'Source rows').toEqual([starting('1', 'new')]);
  await press(page, 'Remove Step 1');

  await press(page, 'Jobs');
  await sees(page, 'No Jobs yet');
  await ann.edit(route, { schema: schemaOf('string') });
  await page.goBack();
  await press(page, 'Save the Flow');
  await sees(page, 'while you were editing it');
  expect((await ann.get(route)).value.schema).toEqual(schemaOf('string'));
  await press(page, 'Save mine over theirs');
  await press(page, 'Save for them too');
  await page.getByRole('tab', { name: 'Activity' }).waitFor();
  expect((await ann.get(route)).value.schema.fields).toMatchObject([{ type: 'long' }, { name: 'note' }]);
});

test('a run is stopped and resumed, and a schedule lists its next runs', async () => {
  const { url, ann, send, table, runtime } = await openShop();
  await send(timed([1, '2024-03-01 12:00:00']));
  await query(`delete from ${table}`);
  // The first execution waits, so that the run is still going when Stop is pressed.
  const execute = runtime.launcher.execute.bind(runtime.launcher);
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  vi.spyOn(runtime.launcher, 'execute').mockImplementationOnce((start) =>
    released.then(() => execute(start)),
  );
  const page = await openConsole(url, ann.token);

  await press(page, 'Jobs');
  await press(page, 'New Job');
  await press(page, 'Run it');
  try {
    await Promise.all([page.waitForResponse(/\/stop$/), press(page, 'Stop')]);
  } finally {
    release();
  }
  await page.getByRole('button', { name: 'Resume' }).waitFor();
  expect(await query(`select id from ${table}`)).toEqual([]);
  await press(page, 'Resume');
  await sees(page, '1 written');
  expect(await query(`select id from ${table}`)).toEqual([['1']]);

  await press(page, 'New Job');
  await fill(page, 'Name', 'nightly');
  await page.getByLabel('Run it on a schedule').check();
  await press(page, 'Schedule it');
  await expect
    .poll(() =>
      page
        .getByRole('row', { name: /nightly/ })
        .getByText(/3:00:00/)
        .count(),
    )
    .toBe(3);
});

test('the keyboard alone reaches the editor, and can leave its SQL box', async () => {
  const { url, ann } = await openShop();
  const page = await openConsole(url, ann.token);
  const tabTo = async (role, name) => {
    const target = page.getByRole(role, { name, exact: true }).first();
    await target.waitFor();
    const isFocused = () => target.evaluate((element) => element.matches(':focus'));
    for (let presses = 0; presses < 60 && !(await isFocused()); presses++) await page.keyboard.press('Tab');
    expect(await isFocused(), name).toBe(true);
  };
  await tabTo('link', 'New Flow');
  await page.keyboard.press('Enter');
  await tabTo('button', 'Add a SQL step');
  await page.keyboard.press('Enter');
  await tabTo('textbox', 'SQL');
  await tabTo('button', 'Show as YAML');
  await page.keyboard.press('Enter');
  await sees(page.getByRole('dialog'), 'select * from');
  await page.keyboard.press('Escape');
  await page.getByRole('dialog').waitFor({ state: 'hidden' });
});

test('after a failover, one button starts a new epoch, and another dismisses a caution', async () => {
  const { url, ann, send, table, session } = await openShop();
  await ann.post('/projects/shop/sources', { namespace: ORDERS, format: 'debezium' });
  await send(binlog('c', [90, 4], { id: 1, name: 'old' }));
  await send(binlog('r', [1, 4], { id: 1, name: 'new' }, { at: 60, snapshot: 'last' }));
  const page = await openConsole(url, ann.token);
  await press(page, 'See why');

  await sees(page.getByRole('status'), 'ids have gone backwards');
  await press(page, 'Start a new epoch');
  await press(page.getByRole('dialog'), 'Start a new epoch');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await session.catchUp();
  expect(await query(`select name from ${table}`)).toEqual([['new']]);

  await sees(page.getByRole('status'), 'A new snapshot has overwritten');
  await press(page, 'Dismiss cautions');
  await sees(page, 'healthy');
});

test("a mirror's page names the table that needs attention, and the columns that have changed", async () => {
  const { url, ann, admin, grant } = await openShop();
  const [good, keyless] = [uniqueName(), uniqueName()];
  await grant({ namespaces: [SHOP, 'postgresql.dw.postgres.*'], topics: ['shop.*'] });
  await ann.post('/projects/shop/sources', WIDE_SOURCE);
  const sink = { namespace: 'postgresql.dw.postgres.*', createTable: true, evolve: true };
  await ann.post('/projects/shop/flows', { name: 'mirror', source: SHOP, sink });
  for (const { topic, key, value } of [
    change(good, 'c', 1, { id: 1 }),
    change(good, 'c', 2, { id: 2, added: 1 }),
    change(keyless, 'c', 3, { id: 1 }, { keys: null }),
  ])
    await admin.post('/local/messages', { topic, messages: [{ key: key ?? undefined, value }] });
  const page = await openConsole(url, ann.token);

  await page.getByRole('link', { name: /^mirror/ }).click();
  await sees(page, 'No backup covers');
  await expect
    .poll(() => page.getByRole('row').allTextContents())
    .toEqual(
      expect.arrayContaining([
        expect.stringMatching(`^${keyless}failing.*has no key`),
        expect.stringMatching(`09:00:02${good}added`),
      ]),
    );
});
