import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { InputFile } from '../../cli/input/input-file.ts';
import { readManifest } from '../../cli/input/manifest-file.ts';
import { DevSession } from '../../cli/local/dev-session.ts';
import { FolderObjectStore } from '../../cli/local/folder-object-store.ts';
import { startLocalApi } from '../../cli/local/local-api.ts';
import { startLocalTable } from '../../cli/local/local-table.ts';
import { LocalRuntime } from '../../cli/local/runtime.ts';
import { signIn } from '../../cli/remote/credentials.ts';
import { save } from '../support/cli.ts';
import { query } from '../support/database.ts';
import { temporaryFolder } from '../support/objects.ts';
import { listen } from '../topics/lambda-stand-in.ts';
import { dumpItems, dumpObjects } from './fixtures.ts';
import { BIG_ID, order, orders, PASSWORD, PRICE } from './shop.ts';

/** What the command keeps on a user's machine. One folder is both the data folder and XDG_CONFIG_HOME. */

/** Only ever hashed, since the login that is kept for it does not expire. */
export const DEPLOYMENT_URL = 'https://wormhole.invalid';
export const FED = [
  orders(order('i', 1, BIG_ID, 'Åse 订单 🚀', PRICE)),
  orders(order('i', 1, '2', 'second')),
];

const CENTURY_SECONDS = 100 * 365 * 86_400;

export function newFolder() {
  const folder = temporaryFolder();
  vi.stubEnv('XDG_CONFIG_HOME', folder);
  for (const name of ['URL', 'TOKEN', 'CLIENT_ID', 'SECRET_DW']) vi.stubEnv(`WORMHOLE_${name}`, undefined);
  const quiet = vi.spyOn(console, 'log').mockImplementation(() => {});
  onTestFinished(() => {
    quiet.mockRestore();
    vi.unstubAllEnvs();
  });
  return folder;
}

export async function withSession(folder, work) {
  const runtime = await LocalRuntime.start({ folder, keepsTable: true });
  const session = new DevSession(runtime, folder, undefined);
  return work(session, runtime).finally(() => session.close());
}

/** A manifest with one backup Flow for each of these topics. */
export function backupsOf(...topics) {
  const flows = topics.map((name) => ({ name, kind: 'backup', source: `kafka.local.${name}.orders` }));
  return readManifest(save(temporaryFolder(), 'shop.json', { project: 'shop', flows }));
}

/** Under a name that is the same on every machine, since its path is stored. */
export async function feedOf(messages) {
  const file = await InputFile.open(save(temporaryFolder(), 'feed.jsonl', messages.join('\n')));
  return Object.assign(file, { name: '/feeds/orders.jsonl' });
}

export const postgresMajor = async () => (await query('show server_version'))[0][0].split('.')[0];

/** Has today's code store everything that it can on a machine, and gives a dump of it. */
export async function writeMachine() {
  const folder = newFolder();
  const store = new FolderObjectStore(folder);
  const address = await withSession(folder, async (session, runtime) => {
    await session.start(await backupsOf('shop', 'dropped'));
    await session.send('shop', [{ key: 'clé', value: FED[0] }]);
    await session.send('unread', [FED[1].replace('.shop.', '.unread.')]);
    await session.feed(await feedOf(FED));
    await runtime.secrets.write('dw', PASSWORD);
    const api = await startLocalApi(session, folder, 0);
    return store.get('api.json').finally(() => api.close());
  });
  await logIn();
  const { 'table/LOG': _log, 'table/LOCK': _lock, ...objects } = await dumpObjects(store);
  const table = await startLocalTable(join(folder, 'table'));
  return {
    items: await dumpItems(table).finally(() => table.close()),
    objects: { ...objects, 'api.json': String(address).replace(/(?<="token":")\w+/, 'not-a-secret') },
    postgresMajor: await postgresMajor(),
  };
}

async function logIn() {
  const tokens = { access_token: 'access', refresh_token: 'refresh', expires_in: CENTURY_SECONDS };
  const url = await listen((_request, response) => response.end(JSON.stringify(tokens)));
  await signIn(DEPLOYMENT_URL, { url, clientId: 'people' }, { grant_type: 'authorization_code' });
}
