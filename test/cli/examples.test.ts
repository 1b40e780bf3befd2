import { expect, test } from 'vitest';
import { packagePath } from '../../shared/core/package-path.ts';
import { blocksOf, read } from '../docs/markdown.ts';
import { wormhole } from '../support/cli.ts';
import { temporaryFolder } from '../support/objects.ts';

test.each([
  ['mirror', /```text\n(.*?)```/s.exec(read('README.md'))[1]],
  ['json', /7 +Oslo +150 +cup +12 .* 0\n.*tea +4\.50 .* 1\n/],
  ['views', /gold +1 +250\.00 .* 1\nsilver +2 +25\.00 .* 1\n/],
  ['hourly', /09:00:00 +2 +120\.00 .* 1\n.*10:00:00 +1 +12\.00 .* 1\n/],
  ['debezium', /1 +-19\.99 +2026-03-01 09:00:00\.000001 +A long text .* 1\n +2 +10\.00 .* 0\n/],
])('the %s example fills its table', async (name, table) => {
  const [manifest, feed] = ['wormhole.yaml', 'feed.jsonl'].map((file) =>
    packagePath(`examples/${name}/${file}`),
  );
  const { status, stdout } = await wormhole([
    'dev',
    manifest,
    '--input',
    feed,
    '--once',
    '--data',
    temporaryFolder(),
    '--postgres-port',
    '0',
  ]);
  expect([status, stdout]).toEqual([
    0,
    typeof table === 'string' ? expect.stringContaining(table) : expect.stringMatching(table),
  ]);
});

test("the fraud guide's commands send one alert", async () => {
  const [data, commands] = [
    temporaryFolder(),
    blocksOf(read('docs/guides/fraud-alert.md')).find(({ language }) => language === 'sh').text,
  ];
  const results = [];
  for (const line of commands.trim().split('\n')) {
    const words = line
      .match(/"[^"]*"|\S+/g)
      .slice(2)
      .map((word) => (word.startsWith('examples/') ? packagePath(word) : word.replaceAll('"', '')));
    results.push(
      await wormhole([...words, '--data', data, ...(words[0] === 'dev' ? ['--postgres-port', '0'] : [])]),
    );
  }
  expect(results.map(({ status }) => status)).toEqual([0, 0, 0]);
  expect(results[2].stdout.match(/visa-\d +5 +900\.00/g)).toHaveLength(1);
});
