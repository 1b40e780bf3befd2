import { clusterName } from '../../cli/local/cluster-name.ts';
import { retire } from '../../shared/control/retire.ts';
import { ums } from '../support/messages.ts';
import { openPlatform } from '../support/platform.ts';
import { dumpObjects } from './fixtures.ts';

export const CLUSTER = { id: 'cluster-id', brokers: ['broker:9092'] };

/** A platform with one dead letter. */
export async function openWithLetter() {
  const platform = await openPlatform();
  await platform.write(ums('id:int', [['i', 1, 'x']]));
  return platform;
}

/** Has today's code remember a discarded dead letter and a cluster's name, and keep a deleted Flow's letter. */
export async function writeNotes() {
  const platform = await openWithLetter();
  await platform.letters.discard('all');
  await clusterName(CLUSTER, [], platform);
  const objects = Object.entries(await dumpObjects(platform.objects));
  await platform.write(ums('id:int', [['i', 1, 'y']]));
  await retire('shop', 'orders', platform.ports);
  objects.push(...Object.entries(await dumpObjects(platform.objects)));
  return {
    objects: Object.fromEntries(objects.filter(([key]) => /^clusters\/|\/discards\/|\/\.deleted-/.test(key))),
  };
}
