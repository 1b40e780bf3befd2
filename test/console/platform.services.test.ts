import { expect, inject, test } from 'vitest';
import { packagePath } from '../../shared/core/package-path.ts';
import { openApi, openShop } from '../support/api.ts';
import { cellsOf, fill, press, sees, useBrowser } from '../support/browser.ts';
import { startWormhole } from '../support/cli.ts';
import { ums } from '../support/messages.ts';
import { temporaryFolder } from '../support/objects.ts';
import { serveView } from '../support/served-view.ts';

const openConsole = useBrowser();

test('the printed address opens onto the live example, where a test message changes the table', async () => {
  const example = (name) => packagePath(`examples/users/${name}`);
  const dev = startWormhole([
    'dev',
    example('wormhole.yaml'),
    '--input',
    example('feed.jsonl'),
    '--data',
    temporaryFolder(),
    '--port',
    '0',
    '--postgres-port',
    '0',
  ]);
  await dev.prints('Console: ');
  const [, url, token] = /Console: (\S+)\/#token=(\S+)/.exec(dev.output.stdout);
  const page = await openConsole(url, token);
  await sees(page, 'user-ages');
  expect(page.url()).not.toContain(token);

  await press(page, 'Sandbox');
  const table = () => cellsOf(page.getByRole('region'), 'postgresql.dw.demo.user_ages');
  await table().toContainEqual(expect.arrayContaining(['9007199254740993', 'Eli']));
  const change = ['u', 99, '9007199254740993', 'Elias', '2000-01-01'];
  await fill(
    page,
    'Messages',
    ums('id:long, name:string, birth_date:date', [change], { namespace: 'kafka.local.app.users' }),
  );
  await press(page, 'Send');
  await table().toContainEqual(expect.arrayContaining(['9007199254740993', 'Elias']));
});

test("a member of one project is refused another's pages, and the admin's", async () => {
  const { url, admin } = await openShop();
  await admin.post('/projects', { name: 'other' });
  await admin.post('/projects/other/members', { name: 'bo' });
  const page = await openConsole(url, (await admin.as('bo')).token);
  await sees(page, 'No Flows yet');
  expect(await page.getByLabel('Project').locator('option').allTextContents()).toEqual(['other']);
  for (const route of [
    'projects/shop',
    'projects/shop/flows/orders/dead-letters',
    'projects/shop/edit/orders',
    'projects/shop/jobs',
  ]) {
    await page.goto(`${url}/#/${route}`);
    await page.reload();
    await sees(page.getByRole('alert'), /member|no project/i);
    expect(await page.locator('main').innerText()).not.toMatch(/kafka\.local|postgresql/);
  }
  await page.goto(`${url}/#/admin/instances`);
  await sees(page, /admins/i);
  expect(await page.getByRole('button', { name: 'Add an instance' }).count()).toBe(0);
});

test('an admin signs in with the token, registers and tests an instance, and makes a project', async () => {
  const { url, admin } = await openApi();
  const page = await openConsole(url);
  await page.getByLabel(/^Token/).fill(admin.token);
  await page.keyboard.press('Enter');

  await press(page, 'Add a project');
  await fill(page, 'Name', 'shop');
  await press(page, 'Save');
  await page.getByRole('row', { name: /shop/ }).waitFor();

  await page.getByRole('tab', { name: 'Instances' }).click();
  await press(page, 'Add an instance');
  await fill(page, 'Name', 'dw');
  await fill(page, 'URL', inject('postgresUrl'));
  await press(page, 'Save');
  await press(page, 'Test');
  await sees(page.getByRole('status'), (await admin.post('/instances/postgresql.dw/test')).message);
});

test('an admin writes an aggregate UDF', async () => {
  const { url, admin } = await openApi();
  const page = await openConsole(url, admin.token);
  await page.getByRole('tab', { name: 'UDFs' }).click();
  await press(page, 'Add a UDF');
  await fill(page, 'Name', 'cities');
  await fill(page, 'Returns', 'int');
  await fill(page, 'Parameters', 'city string');
  await page.getByLabel('Language').selectOption('javascript aggregate');
  await fill(page, 'Body', 'return new Set(city).size');
  await press(page, 'Save');
  await expect
    .poll(async () => (await admin.get('/udfs')).items)
    .toMatchObject([{ value: { name: 'cities', javascript: 'return new Set(city).size', aggregate: true } }]);
});

test('with 1,000 Flows, one page of them is drawn, and a search finds any', async () => {
  const { url, admin } = await openApi();
  const flows = Array.from({ length: 1000 }, (_, index) => ({
    name: `flow-${index}`,
    source: `kafka.local.shop.table_${index}`,
    sink: { namespace: `postgresql.dw.postgres.table_${index}`, keys: ['id'] },
  }));
  await admin.post('/instances', { system: 'postgresql', name: 'dw', url: inject('postgresUrl') });
  await admin.post('/projects', {
    name: 'shop',
    grants: { namespaces: ['kafka.local.shop.*', 'postgresql.dw.postgres.*'] },
  });
  await admin.post('/projects/shop/members', { name: 'ann' });
  const ann = await admin.as('ann');
  await ann.post('/projects/shop/additions?force=true', { flows });
  const page = await openConsole(url, ann.token);
  const drawn = () => expect.poll(() => page.locator('a.node').count());
  await sees(page, '1,000 Flows');
  await drawn().toBe(20);
  await page.getByRole('searchbox').fill('table_987');
  await drawn().toBe(1);
  await sees(page, 'flow-987');
}, 120_000);

test('a view shows its inputs, query and error rows, and can be paused and verified', async () => {
  const { url, admin, view } = await serveView();
  const page = await openConsole(url, admin.token);
  for (const { source } of Object.values(view.inputs)) await page.getByTitle(source).waitFor();

  await press(page, 'See why');
  await cellsOf(page, 'Rows that are not in the sink').toEqual([
    [expect.stringContaining('many'), expect.any(String)],
  ]);
  await page.getByRole('tab', { name: 'Activity' }).click();
  await sees(page, view.sql);
  await cellsOf(page, 'Inputs').toMatchObject(
    [
      { 0: 'orders', 4: '2' },
      { 0: 'customers', 4: '1' },
    ].map((cells) => expect.objectContaining(cells)),
  );
  await page.getByRole('region', { name: 'Lock time' }).waitFor();
  await press(page, 'Pause');
  await press(page, 'Start');

  await press(page, 'Jobs');
  await press(page, 'New Job');
  await page.getByRole('dialog').getByText('Verify', { exact: true }).click();
  await press(page, 'Run it');
  await expect
    .poll(async () => (await admin.get('/projects/shop/jobs')).items)
    .toMatchObject([{ value: { flow: view.name, verify: true } }]);
});
