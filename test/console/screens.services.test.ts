import { expect, inject, test } from 'vitest';
import { openApi, openShop } from '../support/api.ts';
import { cellsOf, fill, press, sees, useBrowser, writeSql } from '../support/browser.ts';
import { query, uniqueName } from '../support/database.ts';
import { createTopic } from '../support/kafka.ts';
import { ORDERS, ums } from '../support/messages.ts';
import { change } from '../support/mirror.ts';
import { serveView } from '../support/served-view.ts';

const openConsole = useBrowser();

test("a database is mirrored by ticking tables among a real cluster's topics", async () => {
  const { url, admin } = await openApi();
  const [server, wanted, unwanted] = [uniqueName(), uniqueName(), uniqueName()];
  for (const table of [wanted, unwanted]) await createTopic(`${server}.public.${table}`);
  await admin.post('/instances', { system: 'kafka', name: 'local', url: String(inject('kafka').brokers) });
  await admin.post('/instances', { system: 'postgresql', name: 'dw', url: inject('postgresUrl') });
  await admin.post('/projects', {
    name: 'shop',
    grants: { namespaces: ['kafka.local.other.*', 'postgresql.dw.postgres.*'] },
  });
  for (const name of ['local', 'ann']) await admin.post('/projects/shop/members', { name });
  expect((await (await admin.as('ann')).get('/projects/shop/clusters/local/topics')).items).toEqual([]);
  const page = await openConsole(url, admin.token);

  await press(page, 'Mirror a database');
  await press(page, `${server}.public · 2 tables`);
  await page.getByLabel(unwanted).uncheck();
  await page.getByLabel('Instance').selectOption('postgresql.dw');
  await fill(page, 'Database', 'postgres');
  await fill(page, 'Name', 'mirror');
  await press(page, 'Start the mirror');
  await press(page, 'Grant it');
  await page.getByRole('heading', { name: 'mirror', exact: true }).waitFor();
  for (const table of [wanted, unwanted]) {
    const { key, value } = change(table, 'c', 1, { id: 1 });
    await admin.post('/local/messages', { topic: `${server}.public.${table}`, messages: [{ key, value }] });
  }
  await cellsOf(page, 'Tables').toEqual([expect.arrayContaining([wanted, 'healthy', '1'])]);
  expect(await query(`select to_regclass('${unwanted}'), id from ${wanted}`)).toEqual([[null, '1']]);

  await press(page, 'Choose tables');
  await page.getByLabel(unwanted).check();
  await press(page, 'Save the mirror');
  await sees(page, 'the mirror left their table out');
});

test('a view is written with live rows and its plan, started, charted and edited', async () => {
  const { url, ann, send, grant } = await openShop();
  const table = uniqueName();
  await grant({ namespaces: ['kafka.local.shop.*', 'postgresql.dw.postgres.*'] });
  const customers = ums('id:int, tier:string', [['i', 1, 1, 'gold']], {
    namespace: 'kafka.local.shop.customers',
  });
  await send(
    ums('id:int, customer:int, amount:decimal', [
      ['i', 1, 1, 1, '9007199254740993.10'],
      ['i', 2, 2, 1, '0.20'],
    ]),
  );
  const page = await openConsole(url, ann.token);
  await press(page, 'New view');
  await press(page, 'Add an input');
  for (const [index, source] of [ORDERS, 'kafka.local.shop.customers'].entries()) {
    const input = page.getByRole('group', { name: `Input ${index + 1}` });
    await fill(input, 'Source', source);
    await fill(input, 'Keys', 'id');
    await page.keyboard.press('Enter');
  }
  await page.keyboard.press('Escape');
  await page.getByText('Sample and settings').last().click();
  await page.getByLabel('Sample messages').last().fill(customers);
  await cellsOf(page, 'Rows of Input 2').toEqual([expect.arrayContaining(['gold'])]);
  await page.getByLabel('Instance').selectOption('postgresql.dw');
  await fill(page, 'Database', 'postgres');
  await fill(page, 'Table', table);
  await writeSql(page, 'select amount, count(*) as size from orders group by amount');
  await sees(page.getByRole('group', { name: 'Plan' }), 'proved unique');
  await writeSql(page, 'select sum(amount) as revenue from orders');
  await sees(page, "such as 'all' as id");
  await writeSql(page, 'select ');
  await page.keyboard.type('tie');
  await page.getByRole('option', { name: /^tier/ }).click();
  await page.keyboard.insertText(
    ', sum(amount) as revenue from orders o join customers c on c.id = o.customer group by tier',
  );
  await cellsOf(page, 'Answer').toEqual([['gold', expect.stringMatching(/^9007199254740993\.30*$/)]]);
  await sees(page.getByRole('group', { name: 'Plan' }), /One change costs/);

  await fill(page, 'Name', uniqueName());
  await press(page, 'Start the view');
  await page.getByRole('tab', { name: 'Results' }).click();
  await send(customers);
  await cellsOf(page, 'Answer').toEqual([['gold', expect.stringMatching(/^9007199254740993\.30*$/)]]);
  await page.getByText('Chart', { exact: true }).click();
  await page.locator('.recharts-bar-rectangle').hover();
  await sees(page.locator('.recharts-tooltip-wrapper'), '9007199254740993.3');
  await page.getByRole('tab', { name: 'Plan' }).click();
  await sees(page, 'proved unique');

  await press(page, 'Edit');
  await writeSql(page, 'select tier, count(*) as revenue from customers group by tier');
  await press(page, 'Save the view');
  await sees(page, 'revision 2');
});

test('an audit shows both values, its row is traced and erased, and its Job is edited', async () => {
  const { url, ann, admin, send, grant, grants, table } = await openShop();
  const origin = uniqueName();
  await query(
    `create table ${origin} (id int primary key, name text); insert into ${origin} values (1, 'true')`,
  );
  await grant({ namespaces: [...grants.namespaces, `postgresql.dw.postgres.${origin}`] });
  await admin.post('/projects/shop/members', { name: 'local' });
  await ann.post('/projects/shop/sources', { namespace: ORDERS, origin: `postgresql.dw.postgres.${origin}` });
  await ann.post('/projects/shop/jobs', { name: 'audit', flow: 'orders', settleSeconds: 0 });
  await send(
    ums('id:int, name:string', [
      ['i', 1, 1, 'first'],
      ['u', 2, 1, 'streamed'],
    ]),
  );
  const page = await openConsole(url, admin.token);

  await press(page, 'Jobs');
  await press(page, 'Edit');
  await page.getByLabel('Audit', { exact: true }).check();
  await press(page, 'Save');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await page.getByRole('button', { name: 'Run', exact: true }).focus();
  for (const _ of [1, 2]) await page.keyboard.press('Enter');
  await press(page.getByRole('row', { name: /differs/ }), 'Report');
  await cellsOf(page, 'Findings').toEqual([['differing', 'id=1', 'name', 'true', 'streamed', 'Trace']]);
  expect((await ann.get('/projects/shop/runs')).items).toHaveLength(1);
  await press(page.getByRole('dialog'), 'Trace');
  await press(page, 'Trace it');
  await expect
    .poll(() => page.getByRole('listitem').allTextContents())
    .toEqual([expect.stringMatching(/^Insert.*first/), expect.stringMatching(/^Update.*streamed/)]);

  await press(page, 'Sandbox');
  await fill(page, 'Messages', '{broken');
  await press(page, 'Send');
  await sees(page.getByRole('status'), 'orders: 1 dead letter.');

  await press(page, 'Erasures');
  await fill(page, 'Value', '1');
  await press(page, 'Show where it is');
  await sees(page, 'Nothing has been changed yet');
  expect(await query(`select id from ${table}`)).toEqual([['1']]);
  await press(page, 'Erase');
  await press(page.getByRole('dialog'), 'Erase');
  await sees(page, 'Erasure 1 is done');
  expect(await query(`select id from ${table}`)).toEqual([]);
});

/** What sticks out of the page, outside the boxes that scroll, and the badges that are hard to read. */
function faultsOnScreen() {
  const luminance = (color) => {
    const [red, green, blue] = color
      .match(/\d+/g)
      .map((part) => (part / 255 <= 0.04045 ? part / 255 / 12.92 : ((part / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const faint = [...document.querySelectorAll('.badge')].filter((badge) => {
    const { color, backgroundColor, fontSize } = getComputedStyle(badge);
    const ratio = luminance(color) / luminance(backgroundColor);
    return Math.max(ratio, 1 / ratio) < 4.5 || Number.parseFloat(fontSize) < 12;
  });
  const outside = [
    ...document.querySelectorAll(
      'main :is(button, a, input, select, h1, h2, p, td), [role=dialog] :is(button, input)',
    ),
  ].filter((element) => !element.closest('.rows') && element.getBoundingClientRect().right > innerWidth);
  return [...faint, ...outside].map((element) => element.textContent || element.tagName);
}

test('every screen fits a phone, with long names too', async () => {
  const { url, admin, view, send } = await serveView();
  const name = 'a_flow_whose_name_goes_on_and_on_and_on_without_any_space_in_it';
  await admin.post('/projects/shop/flows?force=true', {
    name,
    source: ORDERS,
    sink: view.sink,
    stopped: true,
  });
  await admin.post('/projects/shop/sources', { namespace: ORDERS });
  await admin.post('/projects/shop/jobs', { name, flow: view.name });
  await admin.post(`/projects/shop/jobs/${name}/run`);
  await send('{broken');
  const page = await openConsole(url, admin.token, { width: 390 });
  await sees(page, name);
  expect(await page.getByRole('link', { name: 'Jobs' }).isVisible()).toBe(false);
  await press(page, 'Menu');
  await press(page, 'Jobs');
  await press(page, 'New Job');
  await sees(page, 'Run it on a schedule');
  expect(await page.evaluate(faultsOnScreen)).toEqual([]);

  const tabs = ['activity', 'results', 'plan', 'dead-letters', 'error-rows', 'revisions'].map(
    (tab) => `/flows/${view.name}/${tab}`,
  );
  const pages = [
    '',
    `/flows/${name}`,
    ...tabs,
    `/edit/${name}`,
    `/edit/${view.name}`,
    '/mirror',
    '/sources',
    '/jobs',
    '/trace',
    '/erase',
    '/sandbox',
  ];
  for (const [index, route] of [
    ...pages.map((own) => `projects/shop${own}`),
    ...['instances', 'projects', 'udfs', 'streams'].map((tab) => `admin/${tab}`),
  ].entries()) {
    await page.emulateMedia({ colorScheme: index % 2 ? 'dark' : 'light' });
    await page.goto(`${url}/#/${route}`);

    await page.getByRole('heading', { level: 1 }).waitFor();
    await expect.poll(() => page.getByText('Loading…').count()).toBe(0);
    expect.soft(await page.evaluate(faultsOnScreen), route).toEqual([]);
  }
}, 120_000);
