import { describe, expect, test } from 'vitest';
import { claimOffsets } from '../../cli/input/offsets.ts';
import { FolderObjectStore } from '../../cli/local/folder-object-store.ts';
import { tokenFor } from '../../cli/remote/credentials.ts';
import { findTarget } from '../../cli/remote/target.ts';
import { readOnce } from '../../shared/engine/backup/read.ts';
import { keysUnder } from '../support/objects.ts';
import { fixturesOf, inLaterFormat, LATER_FORMAT, restoreObjects } from './fixtures.ts';
import { backupsOf, DEPLOYMENT_URL, FED, feedOf, newFolder, postgresMajor, withSession } from './machine.ts';
import { order, orders, PASSWORD } from './shop.ts';

describe.each(fixturesOf('machine'))("a user's machine after release %s", (_release, fixture) => {
  async function restored(change = (_key, content) => content) {
    const folder = newFolder();
    const contents = Object.entries(fixture.objects).map(([key, content]) => [key, change(key, content)]);
    await restoreObjects(new FolderObjectStore(folder), Object.fromEntries(contents));
    return folder;
  }

  test('wormhole dev goes on from where it was', async () => {
    await withSession(await restored(), async (session, { objects, secrets }) => {
      await session.start(await backupsOf('shop', 'unread'));
      const flows = (await session.control.store.load()).list('flow', 'shop');
      expect(flows.map(({ name, version }) => [name, version])).toEqual([
        ['shop', 1],
        ['unread', 2],
      ]);

      await session.send('shop', [FED[1]]);
      const records = [];
      for (const key of await keysUnder(objects, 'backup/'))
        records.push(...(await readOnce(objects, { key, overlapping: [] })));
      const { identity } = JSON.parse(fixture.objects['folder.json']);
      const places = records.map(
        ({ cluster, topic, offset }) => `${cluster.replace(identity, 'own')} ${topic} ${offset}`,
      );
      expect(places.sort()).toEqual([
        'own shop 0',
        'own shop 1',
        'own-sent shop 0',
        'own-sent shop 1',
        'own-sent unread 0',
      ]);
      expect(records.map(({ value }) => String(value)).filter((value) => value === FED[0])).toHaveLength(2);

      const grown = await feedOf([...FED, orders(order('i', 1, '3', 'third'))]);
      expect(await claimOffsets(grown, objects)).toMatchObject([
        { firstOffset: 0, count: 2 },
        { firstOffset: 2, count: 1 },
      ]);
      expect(await secrets.read('dw')).toBe(PASSWORD);
    });
  });

  test('the commands find the local API, and stay signed in to a deployment', async () => {
    const data = await restored();
    const { url, token } = JSON.parse(fixture.objects['api.json']);
    expect(await findTarget({ data })).toMatchObject({ url, token });
    expect(await tokenFor({ url: DEPLOYMENT_URL })).toBe('access');
  });

  test('the embedded Postgres is of the major version that made its files, since no other opens them', async () => {
    expect(await postgresMajor()).toBe(fixture.postgresMajor);
  });

  const inSession = (work) => (folder) => withSession(folder, work);
  const starting = inSession(async (session) => {
    await session.start(await backupsOf('unread'));
    await session.catchUp();
  });

  test.each([
    ['folder.json', starting],
    ['topic-log/', starting],
    ['topics/', starting],
    ['inputs/', async (folder) => claimOffsets(await feedOf(FED), new FolderObjectStore(folder))],
    ['secrets.json', inSession((_session, { secrets }) => secrets.read('dw'))],
    ['api.json', (data) => findTarget({ data })],
    ['wormhole/login-', () => tokenFor({ url: DEPLOYMENT_URL })],
  ])('%s in a later format is refused', async (prefix, open) => {
    const folder = await restored((key, content) =>
      key.startsWith(prefix) ? inLaterFormat(content) : content,
    );
    await expect(open(folder)).rejects.toThrow(LATER_FORMAT);
  });
});
