import { expect, inject, test, vi } from 'vitest';
import { parse } from 'yaml';
import { openShop } from '../support/api.ts';
import { cellsOf, fill, press, sees, useBrowser, writeSql } from '../support/browser.ts';
import { uniqueName } from '../support/database.ts';
import { binlog } from '../support/log-events.ts';
import { ORDERS, ums } from '../support/messages.ts';

/** No ordinary use of the console may change or lose something without saying so. */

const openConsole = useBrowser();
const PROJECT = '/projects/shop';

test('a new Flow uses the source that covers it, and its draft, its YAML and its save keep everything else', async () => {
  const { url, ann, grant, grants } = await openShop();
  const schema = uniqueName('s');
  await grant({ namespaces: [...grants.namespaces, 'postgresql.dw.postgres.*'] });
  const wide = { namespace: 'kafka.local.shop.*', format: 'debezium', timeZone: 'Europe/Berlin' };
  await ann.post(`${PROJECT}/sources`, wide);
  const page = await openConsole(url, ann.token);
  await press(page, 'New Flow');
  await fill(page, 'Sample messages', '{"plain": 1}');
  await page.getByLabel('Type of plain').waitFor();
  await fill(page, 'Source namespace', ORDERS);
  await sees(page, 'It is read by the source kafka.local.shop.*');
  await fill(page, 'Sample messages', binlog('c', [1, 4], { id: 1, amount: 'BNI=' }));
  await cellsOf(page, 'Source rows').toEqual([expect.arrayContaining(['BNI='])]);

  await page.getByLabel('Instance').selectOption('postgresql.dw');
  await fill(page, 'Database', 'postgres');
  await page.getByRole('textbox', { name: 'Table' }).pressSequentially(`${schema}.copy.`);
  await fill(page, 'Keys', 'id');
  await page.keyboard.press('Enter');
  await fill(page, 'Name', 'copy');
  await page.reload();
  await press(page, 'Show as YAML');
  const manifest = parse(await page.getByRole('dialog').locator('pre').textContent());
  const { changes } = await ann.post('/apply?dryRun=true', manifest);
  expect(changes).toMatchObject([
    { kind: 'flow', name: 'copy', after: { sink: { schema, namespace: 'postgresql.dw.postgres.copy' } } },
  ]);
  await page.keyboard.press('Escape');

  await fill(page, 'Sample messages', binlog('c', [1, 4], { id: 1, amount: 'BNI=' }));
  await fill(page, 'Type of amount', 'base64-decimal(2)');
  await cellsOf(page, 'Source rows').toEqual([expect.arrayContaining(['12.34'])]);
  await page.getByRole('button', { name: 'Start the Flow' }).dblclick();
  await sees(page, 'This also changes what these Flows do, from their next batch: shop/orders.');
  await press(page, 'Save for them too');
  await page.getByRole('heading', { name: 'copy', exact: true }).waitFor();
  expect((await ann.get(`${PROJECT}/sources`)).items).toMatchObject([
    { value: { ...wide, columns: { amount: 'base64-decimal(2)' } } },
  ]);

  await press(page, 'Sources');
  await press(page, wide.namespace);
  await press(page, 'Roll back');
  await press(page.getByRole('dialog'), 'Roll back');
  await press(page, 'Roll back for them too');
  await sees(page.getByRole('region', { name: 'Revision 3' }), 'current');
});

test('a schema follows its sample and the chosen array, and a misspelt column starts only when insisted on', async () => {
  const { url, ann, grant, grants, table } = await openShop();
  await grant({ namespaces: [...grants.namespaces, 'kafka.local.pay.fees'] });
  const page = await openConsole(url, ann.token);
  await press(page, 'New Flow');
  await fill(page, 'Source namespace', 'kafka.local.pay.fees');
  await fill(page, 'Sample messages', '{"id": 1, "old": 1}');
  await page.getByLabel('Type of id').selectOption('string');
  await fill(
    page,
    'Sample messages',
    '{"id": 1, "tags": [{"tag": "x"}], "items": [{"sku": "a"}, {"sku": "b"}]}',
  );
  await page.getByLabel('A row for').selectOption('items');
  await page.getByLabel('Type of sku').waitFor();
  expect([
    await page.getByLabel('Type of old').count(),
    await page.getByLabel('Type of id').inputValue(),
  ]).toEqual([0, 'string']);

  await page.getByLabel('Instance').selectOption('postgresql.dw');
  await fill(page, 'Database', 'postgres');
  await fill(page, 'Table', table);
  await fill(page, 'Keys', 'id');
  await page.keyboard.press('Enter');
  await sees(page, 'The sink keeps only one of them');
  await fill(page, 'Name', 'fees');
  await page.getByLabel('Back up its messages').uncheck();
  await press(page, 'Add a SQL step');
  await writeSql(page, 'select id, skew from fees');
  await press(page, 'Jobs');
  await page.goBack();
  await press(page, 'Start the Flow');
  await page.getByRole('button', { name: 'Save all the same' }).waitFor();
  expect(await page.locator('main').innerText()).not.toContain('force');
  await press(page, 'Save all the same');
  await sees(page.getByRole('status').filter({ hasText: 'Saved, with warnings' }), 'No backup covers');
  await press(page, 'Add a backup');
  await expect
    .poll(async () => (await ann.get(`${PROJECT}/flows`)).items.map(({ name }) => name))
    .toContain('fees-backup');
});

test("an edit keeps a pause, a slow preview is taken down, and a Flow's page follows what happens elsewhere", async () => {
  const { url, ann, send, admin } = await openShop();
  const flow = `${PROJECT}/flows/orders`;
  await send(ums('id:int, qty:int', [['i', 1, 1, 10]]));
  const page = await openConsole(url, ann.token);
  await page.getByRole('link', { name: /^orders/ }).click();
  await press(page, 'Edit');
  await press(page, 'Add a SQL step');
  await writeSql(page, 'select id, qty + 1 as qty from orders');
  await cellsOf(page, 'Changes').toEqual([expect.arrayContaining(['stale', '10 (the Flow gives 11)'])]);
  await page.route('**/preview', () => {});
  await writeSql(page, 'select id, qty + 2 as qty from orders');
  await sees(page, 'The preview is waiting');
  await cellsOf(page, 'Changes').toEqual([]);
  await ann.post(`${flow}/pause`);
  await press(page, 'Save the Flow');
  await page.getByRole('button', { name: 'Start', exact: true }).dblclick();
  await page.getByRole('button', { name: 'Pause' }).waitFor();
  expect((await ann.get(`${flow}/revisions`)).items.map(({ note }) => note)).toEqual([
    'start',
    undefined,
    'pause',
    undefined,
  ]);

  await page.getByRole('tab', { name: 'Dead letters' }).click();
  await sees(page, 'No dead letters');
  await admin.edit('/instances/postgresql.dw', { url: 'postgres://postgres@127.0.0.1:1' });
  await send(ums('id:int, qty:int', [['i', 2, 2, 20]]), '{broken');
  await sees(page, '{broken');
  await page.getByRole('group', { name: 'Next try' }).waitFor();
  await admin.edit('/instances/postgresql.dw', { url: inject('postgresUrl') });
  await page.getByRole('tab', { name: 'Revisions' }).click();
  await ann.edit(flow, { onOutage: 'block' });
  await sees(page.getByRole('region', { name: 'Revision 5' }), 'current');
  await press(page, 'Retry now');
  await page.getByRole('region', { name: 'Parked rows' }).waitFor({ state: 'detached' });

  await press(page, 'Overview');
  await ann.remove(flow);
  await press(page.getByRole('region', { name: 'Deleted Flows' }), 'orders');
  await sees(page, '{broken');
  await press(page, 'Restore');
  await press(page.getByRole('dialog'), 'Restore');
  await page.getByRole('tab', { name: 'Activity' }).waitFor();
});

test("an admin's dialogs name their project, keep what is typed, and store no password that is refused or replaced", async () => {
  const { url, admin, runtime } = await openShop();
  const written = vi.spyOn(runtime.secrets, 'write');
  const page = await openConsole(url, admin.token);
  const dialog = page.getByRole('dialog');
  await press(page, 'Admin');
  await press(page, 'Test');
  await sees(page, 'Connected to');
  await press(page, 'Edit');
  await fill(dialog, 'URL', 'nonsense');
  await dialog.getByLabel('Password', { exact: true }).fill('refused');
  await page.keyboard.press('Escape');
  await press(dialog, 'Save');
  await dialog.getByRole('alert').waitFor();
  expect(await dialog.evaluate((element) => element.contains(document.activeElement))).toBe(true);
  await fill(dialog, 'URL', inject('postgresUrl').replace('//postgres@', '//with_password@'));
  for (const password of ['first', 'second']) {
    await dialog.getByLabel('Password', { exact: true }).fill(password);
    await press(dialog, 'Save');
    await dialog.waitFor({ state: 'detached' });
    await sees(page.getByRole('row').getByRole('status'), /password/i);
    await press(page, 'Edit');
  }
  expect(written.mock.calls).toEqual([
    ['postgresql-dw', 'first'],
    ['postgresql-dw', 'second'],
  ]);
  await press(dialog, 'Cancel');

  await page.getByRole('tab', { name: 'Projects' }).click();
  await press(page, 'Add a project');
  await fill(page, 'Name', 'zoo');
  await press(dialog, 'Save');
  await page.getByRole('region', { name: 'Members of zoo' }).waitFor();
  await press(page, 'Add a member');
  await sees(dialog, 'New member of zoo');
  await fill(page, 'Name', 'bo');
  await page.keyboard.press('Enter');
  await expect
    .poll(async () => (await admin.get('/projects/zoo/members')).items)
    .toMatchObject([{ name: 'bo' }]);
});
