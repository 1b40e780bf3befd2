import { topicOf } from '../../spec/source.ts';
import { firstKey } from '../../storage/object-store.ts';
import { DESTINATION_PREFIX } from '../stream/failure-destination.ts';
import { canBeErasedFrom } from './erase-sinks.ts';
import type { Erasing } from './erasure-state.ts';
import type { Writer } from './sought.ts';

/** A sentence on each place that may still have the rows after an erasure. */
export async function outOfReach({ sought, progress, ports }: Erasing): Promise<string[]> {
  const { scope, columns, form } = sought;
  const mayChange = columns.filter((name) => form?.keys?.every((key) => key.toLowerCase() !== name));
  const { source } = scope.reader;
  const topic = topicOf(source);
  return [
    scope.hasBackup &&
      !progress.rows.backup &&
      "No message in the backup has these keys. Unless they were erased before, check the source's name and the keys.",
    `Kafka keeps the messages${topic ? ` of topic ${topic}` : ''} until they expire or are compacted.`,
    source.origin && `The origin ${source.origin} is only read. Delete the rows there.`,
    mayChange.length > 0 &&
      `If a row's ${mayChange.join(' or ')} has ever changed, its changes with another value stay in the backup, and a replay brings them back. Erase such a row by ${form?.keys?.join(', ') || 'its key'} too.`,
    ...scope.writers.flatMap(notesOn),
    ...Object.values(progress.unreached),
    scope.lookups.length > 0 &&
      `What the lookups of ${scope.lookups.join(', ')} have copied from other tables stays in their sinks.`,
    !scope.hasBackup &&
      'No backup covers the source, so a table was reached only if its key follows from these columns.',
    progress.unreadable > 0 &&
      `Stored messages that cannot be read have the text of a key in them: ${progress.unreadable}. To empty those too, erase with --unreadable.`,
    progress.hashedOtherwise > 0 &&
      `Stored messages whose ${columns.join(' or ')} was hashed by an earlier mask cannot be matched, and neither can their rows in the sinks: ${progress.hashedOtherwise}. List that column in the mask's "hash" and that salt in its "earlierSalts", and erase again.`,
    (await firstKey(ports.objects, DESTINATION_PREFIX)) &&
      'Batches are waiting in the failure destination. Erase again once they have been taken up.',
    'Tables that no Flow writes any more, such as an earlier sink or one that a mirror now excludes, are not searched.',
    "The stores' own logs, replicas and backups keep what they have.",
  ].filter((sentence) => typeof sentence === 'string');
}

function notesOn({ name, definition }: Writer): string[] {
  const { sink, view } = definition.flow;
  return [
    !canBeErasedFrom(definition) &&
      `Flow "${name}" has sent the rows to ${sink.namespace}, from which nothing can be erased.`,
    view?.alert && `The alerts that view "${name}" has sent to ${sink.namespace} stay there.`,
    view?.retain && `The frozen rows of view "${name}" stay in its sink as they are.`,
  ].filter((sentence) => typeof sentence === 'string');
}
