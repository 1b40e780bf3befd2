import { readdirSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { InputFile } from '../../cli/input/input-file.ts';
import { claimOffsets } from '../../cli/input/offsets.ts';
import { clusterName } from '../../cli/local/cluster-name.ts';
import { FolderObjectStore } from '../../cli/local/folder-object-store.ts';
import { eventOf } from '../../shared/runners/stream/kafka-event.ts';
import { save } from '../support/cli.ts';
import { recordOf, ums } from '../support/messages.ts';
import { temporaryFolder } from '../support/objects.ts';
import { openFlow } from '../support/stream.ts';

it('a write that fails part of the way leaves no file', async () => {
  const folder = temporaryFolder();
  const store = new FolderObjectStore(folder);
  function* tornBody() {
    yield 'half';
    throw new Error('No space left on device');
  }
  for (const write of ['put', 'create'])
    await expect(store[write]('key', tornBody())).rejects.toThrow('No space');
  expect(readdirSync(folder)).toEqual([]);
});

it("a file costs the same however many came before it, and another process's offsets are respected", async () => {
  const [data, inputs] = [temporaryFolder(), temporaryFolder()];
  const [store, other] = [new FolderObjectStore(data), new FolderObjectStore(data)];
  const offsetOf = async (number, objects) =>
    (await claimOffsets(await InputFile.open(save(inputs, `${number}.jsonl`, `{"n":${number}}`)), objects))[0]
      .firstOffset;
  const reads = vi.spyOn(store, 'get');
  for (let number = 0; number < 20; number++) await offsetOf(number, store);
  expect(reads).not.toHaveBeenCalled();
  expect([await offsetOf(20, other), await offsetOf(21, store), await offsetOf(20, store)]).toEqual([
    20, 21, 20,
  ]);
});

it('a cluster keeps the name that the first release gave it, whatever addresses are added', async () => {
  const flow = await openFlow();
  await flow.handler(eventOf([{ ...recordOf(ums('id:int', [['i', 1, 1]]), 0), cluster: 'a:1,b:1' }]));
  const cluster = { id: 'one', brokers: ['inner:1'] };
  expect(await clusterName(cluster, ['c:1', 'b:1', 'a:1'], flow)).toBe('a:1,b:1');
  expect(await clusterName(cluster, ['d:1'], flow)).toBe('a:1,b:1');
  expect(await clusterName({ id: 'two', brokers: ['y:1', 'x:1'] }, ['e:1'], flow)).toBe('x:1,y:1');
});
