import { PassThrough } from 'node:stream';
import { expect, it, onTestFinished, vi } from 'vitest';
import { apply } from '../../cli/commands/remote/manifests.ts';
import { openApi } from '../support/api.ts';
import { save } from '../support/cli.ts';

function asTerminal(answer) {
  const [input, output] = [new PassThrough(), new PassThrough()].map((stream) =>
    Object.assign(stream, { isTTY: answer !== undefined }),
  );
  const spies = [
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(input),
    vi.spyOn(process, 'stderr', 'get').mockReturnValue(output),
  ];
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
  });
  const shown = [];
  output.on(
    'data',
    (text) => shown.push(String(text)) && String(text).includes('[y/N]') && input.end(answer),
  );
  return () => shown.join('').includes('Delete Flow old? [y/N]');
}

it.each([
  ['asks on a terminal, and deletes after a yes', 'y\n', {}, true, true],
  ['changes nothing after any other answer', '\n', {}, true, false],
  ['changes nothing when the input ends', '', {}, true, false],
  ['does not ask with --yes', '\n', { yes: true }, false, true],
  ['does not ask in a script', undefined, {}, false, true],
])('apply %s', async (_title, answer, options, asks, applies) => {
  const { admin, folder } = await openApi();
  const manifestWith = (name) => ({
    project: 'shop',
    flows: [{ name, kind: 'backup', source: 'kafka.local.shop.orders' }],
  });
  await admin.post('/apply', manifestWith('old'));
  const hasAsked = asTerminal(answer);
  const outcome = await apply(save(folder, 'wormhole.json', manifestWith('new')), {
    data: folder,
    ...options,
  }).catch(String);
  expect([hasAsked(), outcome]).toEqual([
    asks,
    applies ? undefined : expect.stringContaining('Nothing was changed'),
  ]);
  expect((await admin.get('/projects/shop/flows')).items.map(({ name }) => name)).toEqual([
    applies ? 'new' : 'old',
  ]);
});
