import { expect, inject, it } from 'vitest';
import { packagePath } from '../../shared/core/package-path.ts';
import { save, wormhole } from '../support/cli.ts';
import { temporaryFolder } from '../support/objects.ts';
import { openOrigin } from '../support/origin.ts';

const example = (name) => packagePath(`examples/audit/${name}`);
const CUSTOMERS = ['--source', 'kafka.local.shop.customers'];

it('the example is loaded, audited, traced, mended and erased from, as the guides say', async () => {
  const origin = await openOrigin(`
    create table customers (id int primary key, name text, email text, card text);
    insert into customers select id, 'name ' || id, id || '@example.com', 'card ' || id from generate_series(1, 4) id`);
  const folder = temporaryFolder();
  const env = { SHOP_URL: inject('postgresUrl'), SHOP_DATABASE: 'postgres', SHOP_SCHEMA: origin.schema };
  const command = (name, ...args) =>
    wormhole([name, example('wormhole.yaml'), '--data', folder, ...args], { env });
  expect((await command('run', '--job', 'load')).status).toBe(0);
  await origin.run("update customers set name = 'lost' where id = 2; delete from customers where id = 4");

  const { stdout: story } = await command('trace', ...CUSTOMERS, '--key', 'id=2');
  expect(story).toContain(
    "The sink differs from the origin in name, because the origin's last change has not come through Kafka",
  );
  expect(story).not.toMatch(/card|example\.com/);
  const mend = await command('run', '--job', 'mend');
  expect([mend.status, mend.stdout]).toEqual([
    0,
    expect.stringContaining('name: origin "lost", sink "name 2"'),
  ]);
  expect(mend.stdout).toContain('The sink differed from the origin: 1 differing, 1 extra. All were mended.');

  const saved = save(folder, 'saved.csv', Buffer.from('\ufeff"ID"\r\n 1\r\n\r\n"3"\r\n', 'utf16le'));
  const plan = await command('erase', ...CUSTOMERS, '--keys', saved);
  expect(plan.stdout).toMatch(/backup +2\n.*Nothing was changed/s);
  const erased = await command('erase', ...CUSTOMERS, '--keys', example('keys.csv'), '--yes', '--json');
  expect(JSON.parse(erased.stdout)).toMatchObject({ state: 'done', places: [{ rows: 2 }, { rows: 2 }] });
  const audit = await command('run', '--job', 'audit', '--json');
  expect([audit.status, JSON.parse(audit.stdout).job.verification.keys]).toMatchObject([
    0,
    { matching: 1, missing: 0, extra: 0 },
  ]);
});

it('a wrong key is refused before anything is opened', async () => {
  const file = save(temporaryFolder(), 'keys.csv', 'id,code\n1\n');
  for (const [args, message] of [
    [['trace', 'shop', '--key', '42'], 'COLUMN=VALUE'],
    [['erase', 'shop', '--key', 'id=1', '--key', 'id=2'], 'twice'],
    [['erase', 'shop', '--keys', file], 'keys.csv:2: Give one value for each column'],
  ])
    expect(await wormhole([...args, ...CUSTOMERS])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
});
