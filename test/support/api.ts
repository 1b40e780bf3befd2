import { expect, inject, onTestFinished, vi } from 'vitest';
import { DevSession } from '../../cli/local/dev-session.ts';
import { startLocalApi } from '../../cli/local/local-api.ts';
import { LocalRuntime } from '../../cli/local/runtime.ts';
import { failureSchema } from '../../shared/api/failures.ts';
import { ROUTES } from '../../shared/api/routes/index.ts';
import { uniqueName } from './database.ts';
import { temporaryFolder } from './objects.ts';

/** Calls the API with one token. Every answer is checked against the schema that the OpenAPI document gives it. */
export function clientOf(url, token) {
  const call = async (method, path, body?, headers = {}) => {
    const response = await fetch(`${url}/api${path}`, {
      method,
      headers: { ...(token && { Authorization: `Bearer ${token}` }), ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    const answer = await response.json();
    const route = ROUTES.find(
      (own) =>
        own.method === method && new RegExp(`^${own.path.replace(/:\w+/g, '[^/?]+')}(\\?|$)`).test(path),
    );
    expect((response.ok ? route?.response : failureSchema)?.safeParse(answer).error).toBeUndefined();
    return { status: response.status, headers: response.headers, body: answer };
  };
  const succeeding = (method) => async (path, body?, headers?) => {
    const { status, body: answer } = await call(method, path, body, headers);
    if (status >= 300) throw new Error(`${method} ${path}: ${status} ${answer.message}`);
    return answer;
  };
  const [get, post, put, remove] = ['GET', 'POST', 'PUT', 'DELETE'].map(succeeding);
  return {
    token,
    call,
    get,
    post,
    put,
    remove,
    async edit(path, changes, query = '') {
      const { value, version } = await get(path);
      return call('PUT', path + query, { ...value, ...changes }, { 'If-Match': String(version) });
    },
    as: async (name, role = 'user') => clientOf(url, (await post('/local/tokens', { name, role })).token),
  };
}

/** The local runtime and its API, in this process. */
export async function openApi() {
  const quiet = [vi.spyOn(console, 'log'), vi.spyOn(console, 'error')].map((spy) =>
    spy.mockImplementation(() => {}),
  );
  const folder = temporaryFolder();
  const runtime = await LocalRuntime.start({ folder, keepsTable: false, postgresPort: 0 });
  const session = new DevSession(runtime, folder, undefined);
  const server = await startLocalApi(session, folder, 0);
  onTestFinished(async () => {
    await server.close();
    await session.close();
    for (const spy of quiet) spy.mockRestore();
  });
  const admin = clientOf(server.url, server.token);
  const send = (...messages) => admin.post('/local/messages', { topic: 'shop', messages });
  return { admin, send, runtime, session, folder, url: server.url };
}

export function ordersFlow(table, more = {}) {
  const sink = { namespace: `postgresql.dw.postgres.${table}`, keys: ['id'], createTable: true };
  return { name: 'orders', source: 'kafka.local.shop.orders', sink, ...more };
}

/** The project "shop", with the member "ann", one Flow and its backup. */
export async function openShop(flow = {}) {
  const api = await openApi();
  const { admin } = api;
  const table = uniqueName();
  const grants = { namespaces: ['kafka.local.shop.orders', `postgresql.dw.postgres.${table}`] };
  await admin.post('/instances', { system: 'postgresql', name: 'dw', url: inject('postgresUrl') });
  await admin.post('/projects', { name: 'shop', grants });
  await admin.post('/projects/shop/members', { name: 'ann' });
  const ann = await admin.as('ann');
  await ann.post('/projects/shop/flows', ordersFlow(table, flow));
  await ann.post('/projects/shop/flows', {
    name: 'backup',
    kind: 'backup',
    source: 'kafka.local.shop.orders',
  });
  const grant = (more) => admin.edit('/projects/shop', { grants: { ...grants, ...more } });
  return { ...api, ann, table, grants, grant };
}
