import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, inject, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { openApi, ordersFlow } from '../support/api.ts';
import { save, startWormhole, wormhole } from '../support/cli.ts';
import { query, uniqueName } from '../support/database.ts';
import { ums } from '../support/messages.ts';
import { change, SHOP, WIDE_SOURCE } from '../support/mirror.ts';
import { temporaryFolder } from '../support/objects.ts';
import { serveView } from '../support/served-view.ts';

async function project() {
  const api = await openApi();
  const table = uniqueName();
  const url = inject('postgresUrl').replace('@', ':hunter2@');
  const write = (sql) =>
    save(
      api.folder,
      'shop.yaml',
      stringify({
        project: 'shop',
        instances: [{ system: 'postgresql', name: 'dw', url }],
        flows: [
          ordersFlow(table, { steps: [{ sql }] }),
          { name: 'backup', kind: 'backup', source: 'kafka.local.shop.orders' },
        ],
        jobs: [{ name: 'redo', flow: 'orders', repair: true }],
      }),
    );
  const run = (...call) => wormhole([...call, '--data', api.folder]);
  const json = async (...call) => JSON.parse((await run(...call, '--json')).stdout);
  return { ...api, table, write, run, json };
}

test('apply shows the difference, makes it, and agrees with export', async () => {
  const { run, json, write, admin, folder } = await project();
  const manifest = write('select id from orders');
  expect((await run('apply', manifest, '--dry-run')).stdout).toMatch(/\+ Flow orders.*Would make 6 changes/s);
  expect((await admin.get('/projects')).items).toEqual([]);
  expect(await json('apply', manifest)).toMatchObject({ applied: true });

  const exported = (await run('export', 'shop')).stdout;
  expect(exported).not.toContain('hunter2');
  expect((await run('apply', save(folder, 'exported.yaml', exported))).stdout).toContain('already matches');
  expect((await run('apply', write('select id, 1 as n from orders'))).stdout).toBe(
    '~ Flow orders\n    - steps[0].sql: select id from orders\n    + steps[0].sql: select id, 1 as n from orders\nMade 1 change.\n',
  );
  expect(await run('apply', write('select from'))).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/shop.yaml:\d\d: flows\[0\].steps\[0\]: /),
  });
});

test('a bad query is found, previewed, rolled back, redriven and repaired from the command line', async () => {
  const { run, json, write, send, table, folder } = await project();
  await run('apply', write('select id, qty from orders'));
  await run('apply', write('select nullif(id, 1) as id, qty from orders'));
  const message = ums('id:int, qty:int', [
    ['i', 1, 1, 0],
    ['i', 2, 2, 5],
  ]);
  const previewed = await run(
    'preview',
    write('select id, qty + 7 as qty from orders'),
    'orders',
    '--input',
    save(folder, 'in.json', message),
  );
  expect(previewed.stdout).toMatch(/Step 1 \(sql\).*12.*insert.*Nothing was written/s);
  await send(message);
  expect((await run('status')).stdout).toMatch(/shop\/orders +2 +1 +0 +0 +0 +1 +0/);

  const { letters } = await json('dead-letters', 'list', 'shop', '--flow', 'orders');
  expect((await json('dead-letters', 'show', 'shop', letters[0].id, '--flow', 'orders')).record.value).toBe(
    message,
  );
  expect((await run('flows', 'rollback', 'shop', 'orders', '1', '--force')).stdout).toContain('revision 3');
  expect(
    (await json('dead-letters', 'redrive', 'shop', '--all', '--flow', 'orders')).flows.orders.written,
  ).toBe(1);
  expect(await json('jobs', 'run', 'shop', 'redo', '--wait')).toMatchObject({ state: 'done' });
  expect(await query(`select id, qty from ${table} order by 1`)).toEqual([
    ['1', '0'],
    ['2', '5'],
  ]);
  expect((await run('jobs', 'runs', 'shop')).stdout).toMatch(/redo\.\S+ +done/);
  expect(await run('flows', 'pause', 'shop', 'ordres')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('"orders"'),
  });
  await run('api', 'POST', '/projects/shop/members', '--body', '{name: ann}');
  expect((await json('api', 'GET', '/projects/shop/members')).items).toHaveLength(2);
});

/** Stands for a deployment's sign-in route and Cognito's token endpoint, as OAuth describes them. */
async function signInServer() {
  const grants = [];
  const server = createServer(async (request, response) => {
    const { authorization } = request.headers;
    const form = Object.fromEntries(new URLSearchParams(await text(request)));
    if (request.url === '/oauth2/token') grants.push({ ...form, authorization });
    const answers = {
      '/api/sign-in': { kind: 'cognito', url, clientId: 'people', scope: 'wormhole/api' },
      '/oauth2/token': { access_token: `by-${form.grant_type}`, refresh_token: 'again', expires_in: 1 },
    };
    response.end(JSON.stringify(answers[request.url] ?? { authorization }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { grants, env: { WORMHOLE_URL: url, XDG_CONFIG_HOME: temporaryFolder() } };
}

test('a person signs in with PKCE, and an expired token is refreshed', async () => {
  const { grants, env } = await signInServer();
  expect((await wormhole(['status'], { env })).stderr).toContain('wormhole login');
  const login = startWormhole(['login'], { env });
  await login.prints('code_challenge=');
  const asked = new URL(login.output.stderr.match(/http\S+/)[0]).searchParams;
  const callback = asked.get('redirect_uri').replace('localhost', '127.0.0.1');
  expect((await fetch(`${callback}?code=other&state=wrong`)).status).toBe(404);
  await fetch(`${callback}?code=granted&state=${asked.get('state')}`);
  expect((await login.finished).status).toBe(0);
  expect(grants[0].code).toBe('granted');
  expect(createHash('sha256').update(grants[0].code_verifier).digest('base64url')).toBe(
    asked.get('code_challenge'),
  );
  expect((await wormhole(['api', 'GET', '/me'], { env })).stdout).toContain('Bearer by-refresh_token');
});

test('an app signs in with its client credentials', async () => {
  const { grants, env } = await signInServer();
  const app = { ...env, WORMHOLE_CLIENT_ID: 'id', WORMHOLE_CLIENT_SECRET: 'secret' };
  expect((await wormhole(['api', 'GET', '/me'], { env: app })).stdout).toContain(
    'Bearer by-client_credentials',
  );
  expect(grants).toEqual([
    { grant_type: 'client_credentials', scope: 'wormhole/api', authorization: `Basic ${btoa('id:secret')}` },
  ]);
});

test("a view's standing, error rows and metrics are shown, and its dead letters do not look clean", async () => {
  const { admin, folder, view } = await serveView();
  const run = async (...call) => (await wormhole([...call, '--data', folder])).stdout;

  expect(await run('status', 'shop')).toMatch(/ none +1 +[\d.]+ kB, 3 input rows +\d+% +empty/);
  expect(await run('dead-letters', 'list', 'shop', '--flow', view.name)).toContain(
    `The view has 1 error row, which its sink lacks. Run: wormhole flows error-rows shop ${view.name}`,
  );
  expect(await run('flows', 'error-rows', 'shop', view.name)).toContain('"many"');
  const { next } = JSON.parse(await run('flows', 'error-rows', 'shop', view.name, '--limit', '1', '--json'));
  expect(await run('flows', 'error-rows', 'shop', view.name, '--after', next)).toBe(
    'There are no more error rows.\n',
  );

  await admin.post('/projects/shop/flows', {
    name: 'backup',
    kind: 'backup',
    source: 'kafka.local.shop.orders',
  });
  const metricsOf = async (flow) =>
    (await admin.get(`/projects/shop/flows/${flow}/metrics`)).series.map(({ metric }) => metric);
  expect(await metricsOf(view.name)).toEqual([
    ...(await metricsOf('backup')),
    'LockTime',
    'StateBytes',
    'OutboxAge',
    'ErrorRows',
  ]);
});

test('a source is rolled back, and parked rows are retried, from the command line', async () => {
  const { run, json, write, admin, send, table } = await project();
  const source = 'kafka.local.shop.orders';
  await run('apply', write('select id from orders'));
  await admin.post('/projects/shop/sources', { namespace: source, heartbeatSeconds: 60 });
  await admin.edit(`/projects/shop/sources/${source}`, { heartbeatSeconds: 90 });
  expect((await run('sources', 'list', 'shop')).stdout).toContain(source);
  expect(await run('sources', 'rollback', 'shop', source, '1')).toMatchObject({ status: 0 });
  expect((await admin.get(`/projects/shop/sources/${source}`)).value.heartbeatSeconds).toBe(60);

  await query(`create table ${table} (other int)`);
  await send(ums('id:int', [['i', 1, 1]]));
  expect((await json('status', 'shop', 'orders')).flows[0].parked.rows).toBe(1);
  await query(`drop table ${table}`);
  expect(await run('flows', 'retry', 'shop', 'orders')).toMatchObject({ status: 0 });
  expect(await query(`select id from ${table}`)).toEqual([['1']]);
});

test("a mirror's tables with the same trouble share one note", async () => {
  const { admin, folder } = await openApi();
  const steps = [{ sql: "select id, raise_error('no') as n from increment" }];
  await admin.post('/apply', {
    project: 'shop',
    instances: [{ system: 'postgresql', name: 'dw', url: inject('postgresUrl') }],
    sources: [WIDE_SOURCE],
    flows: [
      {
        name: 'mirror',
        source: SHOP,
        steps,
        sink: { namespace: 'postgresql.dw.postgres.*', createTable: true },
      },
    ],
  });
  for (const { topic, ...message } of ['a', 'b', 'c'].map((table) => change(table, 'c', 1, { id: 1 })))
    await admin.post('/local/messages', { topic, messages: [message] });

  const { stdout } = await wormhole(['status', 'shop', '--data', folder]);
  expect(stdout).toMatch(/Table "a": /);
  expect(stdout).toMatch(/Tables "b", "c": /);
});

test('the doctor finds an environment where init has put it', async () => {
  const cwd = temporaryFolder();
  mkdirSync(join(cwd, 'environments'));
  save(cwd, 'environments/mine.yaml', 'name: mine\nstreems: []\n');
  expect(await wormhole(['doctor', 'mine'], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/environments\/mine\.yaml.*streems/s),
  });
});
