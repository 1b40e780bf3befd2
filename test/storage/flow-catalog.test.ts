import { expect, it, onTestFinished, vi } from 'vitest';
import { startLocalTable } from '../../cli/local/local-table.ts';
import { StreamFlows } from '../../shared/runners/stream/stream-flows.ts';
import { FlowCatalog } from '../../shared/storage/flow-catalog.ts';
import { definitionsOf, flowInto } from '../support/stream.ts';

async function open() {
  const { table, close } = await startLocalTable();
  onTestFinished(close);
  const catalog = new FlowCatalog(table);
  const publish = async (project, ...flows) =>
    catalog.publish(
      project,
      await definitionsOf({ project, flows: flows.map((flow) => flowInto('t', flow)) }),
    );
  const namesOn = async (stream) =>
    (await new StreamFlows(catalog, stream).current()).flows.map(
      ({ definition }) => `${definition.project}/${definition.flow.name}`,
    );
  return { table, catalog, publish, namesOn };
}

it('keeps every project when several publish at once', async () => {
  const { publish, namesOn } = await open();
  await Promise.all(['a', 'b', 'c', 'd'].map((project) => publish(project, { name: 'f' })));
  expect(await namesOn('main')).toEqual(['a/f', 'b/f', 'c/f', 'd/f']);
});

it('takes a Flow off the Stream that it has left', async () => {
  const { publish, namesOn } = await open();
  await publish('a', { name: 'f' });
  await publish('a', { name: 'f', stream: 'second' });
  expect([await namesOn('main'), await namesOn('second')]).toEqual([[], ['a/f']]);
});

it('reads one item while nothing changes, and only what changed after an edit', async () => {
  const { table, catalog, publish } = await open();
  const flows = new StreamFlows(catalog, 'main');
  await publish('a', { name: 'kept' }, { name: 'edited' });
  const before = await flows.current();

  const get = vi.spyOn(table, 'get');
  expect(await flows.current()).toBe(before);
  expect(get).toHaveBeenCalledTimes(1);

  await publish('a', { name: 'kept' }, { name: 'edited', sql: 'select id from orders' });
  get.mockClear();
  const after = await flows.current();
  expect(get).toHaveBeenCalledTimes(3);
  expect(after.flows.map((flow, index) => flow === before.flows[index])).toEqual([true, false]);
});
