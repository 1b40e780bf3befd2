import { sourceOf } from '../support/changes.ts';
import { openPlatform } from '../support/platform.ts';
import { replayRegistry, written } from '../support/registry.ts';
import { dumpObjects } from './fixtures.ts';

export const openWithRegistry = (instance) =>
  openPlatform({ instances: [instance], sources: sourceOf('json', { registry: 'schemas' }) });

/** Has today's code back up a message in Avro, and gives that with its schemas. */
export async function writeKeptSchemas() {
  const { records, answers } = written('avro');
  const { instance } = await replayRegistry(answers);
  const { write, objects } = await openWithRegistry(instance);
  await write(records[1]);
  return { objects: await dumpObjects(objects) };
}
