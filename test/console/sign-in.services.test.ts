import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createApi } from '../../shared/api/app.ts';
import { callerOfClaims } from '../../shared/api/claims.ts';
import { packagePath } from '../../shared/core/package-path.ts';
import { startOpenId } from '../services/openid.ts';
import { freePort } from '../services/servers.ts';
import { openShop } from '../support/api.ts';
import { fill, press, sees, useBrowser } from '../support/browser.ts';

const openConsole = useBrowser();

async function behindProvider() {
  const [shop, port] = [await openShop(), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  for (const level of ['warn', 'info']) vi.spyOn(console, level).mockImplementation(() => {});
  const provider = await startOpenId(`${url}/`);
  const app = createApi({
    control: shop.session.control,
    signIn: provider.signIn,
    consoleFolder: packagePath('dist/console'),
    identify: ({ req }) => callerOfClaims(provider.claimsOf(req.header('Authorization')?.split(' ')[1])),
  });
  const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port, overrideGlobalObjects: false });
  await once(server, 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
    provider.stop();
  });
  return { ...shop, url, provider };
}

test('with an OpenID provider, a person signs in, is renewed, signs in again over an open dialog, and signs out', async () => {
  const { url, provider, ann } = await behindProvider();
  const page = await openConsole(url, undefined, {
    provider: provider.signIn.url,
    hash: '#/projects/shop/jobs',
  });
  await fill(page, 'User', 'ann');
  await press(page, 'Log in');
  await sees(page, 'No Jobs yet');
  expect(page.url()).toBe(`${url}/#/projects/shop/jobs`);

  provider.accessTokens.clear();
  await page.reload();
  await press(page, 'New Job');
  await fill(page, 'Name', 'typed');
  expect(provider.accessTokens.size, 'one renewal, however many requests needed it').toBe(1);

  await page.clock.setSystemTime(Date.now() + 2 * 3_600_000);
  await expect.poll(() => provider.accessTokens.size).toBe(2);

  await provider.endSession();
  await sees(page, 'Your session has ended');
  await press(page, 'Sign in again');
  await page.getByText('Your session has ended').waitFor({ state: 'detached' });
  await press(page, 'Run it');
  await expect
    .poll(async () => (await ann.get('/projects/shop/jobs')).items)
    .toMatchObject([{ name: 'typed' }]);

  expect(await provider.canRenew()).toBe(true);
  await press(page, 'Sign out');
  await page.getByRole('button', { name: 'Log in' }).waitFor();
  expect(await provider.canRenew()).toBe(false);
});

test('a wrong token is told so, an ended one keeps an open dialog, and a new address is taken up', async () => {
  const { url, admin, ann } = await openShop();
  const page = await openConsole(url);
  await page.getByLabel(/^Token/).fill('wrong');
  await page.keyboard.press('Enter');
  await sees(page, 'That token is wrong');
  await page.goto(`${url}/#token=${ann.token}`);
  await sees(page, 'ann · user');

  await press(page, 'Jobs');
  await press(page, 'New Job');
  await fill(page, 'Name', 'typed');
  await page.evaluate(() => sessionStorage.setItem('wormhole-token', 'ended'));
  await page.getByLabel(/^Token/).fill(ann.token);
  await page.keyboard.press('Enter');
  await page.getByLabel(/^Token/).waitFor({ state: 'detached' });
  expect(await page.getByLabel('Name').inputValue()).toBe('typed');

  await page.goto(`${url}/#token=${admin.token}`);
  await sees(page, 'local · admin');
  expect(page.url()).toBe(`${url}/#/projects/shop/jobs`);
});
