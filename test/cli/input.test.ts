import { describe, expect, it } from 'vitest';
import { fileRecords } from '../../cli/input/file-records.ts';
import { InputFile } from '../../cli/input/input-file.ts';
import { readManifest } from '../../cli/input/manifest-file.ts';
import { splitterFor } from '../../cli/input/split.ts';
import { FolderObjectStore } from '../../cli/local/folder-object-store.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { save } from '../support/cli.ts';
import { recordOf, ums } from '../support/messages.ts';
import { temporaryFolder } from '../support/objects.ts';
import { definitionsOf, flowInto } from '../support/stream.ts';

const MESSAGES = ['a ]}" \\', '张伟'].map((name, id) => ums('id:int, name:string', [['i', id, id, name]]));
const pretty = (text) => JSON.stringify(JSON.parse(text), null, 2);

async function read(content, { folder = temporaryFolder(), name = 'input' } = {}) {
  const file = await InputFile.open(save(folder, name, content));
  const records = [];
  const flows = await definitionsOf({ flows: [flowInto('t')] });
  for await (const some of fileRecords(file, flows, new FolderObjectStore(folder)))
    for (const { record } of some) records.push(record);
  return records;
}

describe('input files', () => {
  it.each([
    ['one message a line', MESSAGES.join('\n')],
    ['a mark, CRLF and blank lines', `\uFEFF\r\n${MESSAGES.join('\r\n\r\n')}\r\n`],
    ['big-endian UTF-16', Buffer.from(`\uFEFF${MESSAGES.join('\n')}`, 'utf16le').swap16()],
    ['files with marks, joined', MESSAGES.map((message) => `\uFEFF${message}\n`).join('')],
    ['an array after a mark', `\uFEFF[\n${MESSAGES.join(',\n')}\n]`],
    ['UTF-16', Buffer.from(`\uFEFF${MESSAGES.join('\r\n')}`, 'utf16le')],
    ['an array on one line', `[${MESSAGES}]`],
    ['a pretty array', pretty(`[${MESSAGES}]`)],
    ['pretty messages one after another', MESSAGES.map(pretty).join('\n')],
    [
      'kcat -J',
      MESSAGES.map((payload, offset) =>
        JSON.stringify({ topic: 'shop', partition: 0, offset, ts: 1, key: null, payload }),
      ).join('\n'),
    ],
    ['a Lambda event', JSON.stringify(eventOf(MESSAGES.map(recordOf)), null, 1)],
  ])('reads %s', async (_, content) => {
    const records = await read(content);
    expect(records.map(({ topic, offset, value }) => [topic, offset, JSON.parse(value)])).toEqual(
      MESSAGES.map((message, offset) => ['shop', offset, JSON.parse(message)]),
    );
  });

  it('keeps the other messages of a file with a mark when one is not UTF-8', async () => {
    const latin = Buffer.from('{"name":"é"}', 'latin1');
    const records = await read(Buffer.concat([Buffer.from(`\uFEFF${MESSAGES[0]}\n`), latin]));
    expect(records.map(({ value }) => value)).toEqual([Buffer.from(MESSAGES[0]), latin]);
  });

  it.each(['{"op":', '{', '[1, 2', 'garbage', '"'])(
    'keeps the broken first line %s to itself',
    async (broken) => {
      expect((await read([broken, ...MESSAGES].join('\n'))).map(({ value }) => String(value))).toEqual([
        broken,
        ...MESSAGES,
      ]);
    },
  );

  it('splits the same wherever a chunk ends', () => {
    const bytes = Buffer.from(pretty(`[${MESSAGES}, 12, "x"]`));
    const splitter = splitterFor(bytes, false);
    const pieces = [...[...bytes].flatMap((byte) => splitter.push(Buffer.from([byte]))), ...splitter.end()];
    expect(pieces.map((piece) => JSON.parse(piece.bytes))).toEqual(JSON.parse(bytes));
  });

  it('continues offsets, and keeps those of a file that is fed again or has grown', async () => {
    const folder = temporaryFolder();
    const offsets = async (name, ...lines) =>
      (await read(lines.join('\n'), { folder, name })).map(({ offset }) => offset);

    expect(await offsets('first', '{"a":1}', '{"a":2}')).toEqual([0, 1]);
    expect(await offsets('second', '{"a":1}', '{"a":3}')).toEqual([2, 3]);
    expect(await offsets('renamed', '{"a":1}', '{"a":2}')).toEqual([0, 1]);
    expect(await offsets('first', '{"a":1}', '{"a":2}', '{"a":4}')).toEqual([0, 1, 4]);
  });
});

describe('manifests', () => {
  const MANIFEST = `project: shop
instances:
  - { system: postgresql, name: dw, url: "postgres://app@localhost:5432" }
flows:
  - name: orders
    source: kafka.local.shop.orders
    steps:
      - sql: select id from orders
    sink:
      namespace: postgresql.dw.sales.orders
      keys: [id]
`;
  const load = (text) => readManifest(save(temporaryFolder(), 'm.yaml', text));

  it.each([
    ['steps:', 'step:', 'm.yaml:7: flows[0].step: Unknown setting "step". Did you mean "steps"?'],
    [
      'keys: [id]',
      'keys: [id]\n      create_table: true',
      'm.yaml:12: flows[0].sink.create_table: Unknown setting "create_table". Did you mean "createTable"?',
    ],
    ['keys: [id]', 'mode: upsert', 'An upsert needs the columns that identify a row'],
    ['keys: [id]', 'mode: merge', 'Use one of: upsert, append'],
    [
      'postgresql.dw.',
      'postgresql.dwh.',
      'm.yaml:10: flows[0].sink.namespace: No postgresql instance is named "dwh"',
    ],
    ['postgresql.dw.', 'kudu.dw.', 'There is no sink for "kudu"'],
    ['kafka.local.shop.orders', 'shop.orders', 'm.yaml:6: flows[0].source: Write a namespace as'],
    [
      'select id',
      'select yeer(id)',
      'm.yaml:8: flows[0].steps[0]: Line 1, column 8: Unknown function "yeer". Did you mean "year"?',
    ],
    ['from orders', 'from order_s', 'Unknown table "order_s". Did you mean "orders"?'],
    ['postgres://app@', '', 'Write the Postgres URL like'],
    ['project: shop', '', 'project: This setting is required.'],
    ['keys: [id]', 'keys: [id', 'm.yaml:12'],
  ])('with %j as %j says what to mend', async (from, to, message) => {
    await expect(load(MANIFEST.replace(from, to))).rejects.toThrow(message);
  });

  it('takes a password out of a URL with several hosts', async () => {
    const instances = [{ system: 'redis', name: 'a', url: 'rediss://:p@ss@one:1,two:2?cluster=true' }];
    const { manifest, passwords } = await load(JSON.stringify({ project: 'shop', instances, flows: [] }));
    expect([manifest.instances[0].url, ...passwords.values()]).toEqual([
      'rediss://one:1,two:2?cluster=true',
      'p@ss',
    ]);
  });

  it('takes a password out of its URL, so that it is never stored', async () => {
    const { manifest, passwords } = await load(MANIFEST.replace('app@', 'app:p%40ss@'));
    expect(JSON.stringify(manifest)).not.toMatch(/p(%40|@)ss/);
    expect(passwords.get(manifest.instances[0].password.secret)).toBe('p@ss');
  });
});
