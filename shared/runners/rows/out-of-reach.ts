import { at } from '../../core/collections.ts';
import { keyDigest } from '../../engine/privacy/key-set.ts';
import { topicOf } from '../../spec/source.ts';
import { firstKey } from '../../storage/object-store.ts';
import { DESTINATION_PREFIX } from '../stream/failure-destination.ts';
import { canBeErasedFrom } from './erase-sinks.ts';
import type { Erasing } from './erasure-state.ts';
import type { Sought, Writer } from './sought.ts';

const MAX_KEYS_NAMED = 20;

/** A sentence on each place that may still have the rows after an erasure. */
export async function outOfReach(erasing: Erasing): Promise<string[]> {
  const { sought, progress, ports } = erasing;
  const { scope, columns, form } = sought;
  const mayChange = columns.filter((name) => form?.keys?.every((key) => key.toLowerCase() !== name));
  const { source } = scope.reader;
  const topic = topicOf(source);
  return [
    scope.hasBackup && noteOnUnmatched(erasing),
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
    progress.hidden > 0 &&
      `Stored messages in which a mask has dropped ${columns.join(' or ')}, or hashed it in a way that the source no longer lists, cannot be matched: ${progress.hidden}. Neither can their rows in the sinks. Erase by another column too, or again with that column in the mask's "hash" and its salt in "earlierSalts".`,
    hasHashAsKey(sought) &&
      "A key looks like a hash. Only that hash is erased and kept out, so the person's rows come back if the mask changes. Erase by the plain value too.",
    (await firstKey(ports.objects, DESTINATION_PREFIX)) &&
      'Batches are waiting in the failure destination. Erase again once they have been taken up.',
    'Tables that no Flow writes any more, such as an earlier sink or one that a mirror now excludes, are not searched.',
    "The stores' own logs, replicas and backups keep what they have.",
  ].filter((sentence) => typeof sentence === 'string');
}

/** It names keys by their places in the list, since a result may be kept where the keys may not. */
function noteOnUnmatched({ sought, progress, salt }: Erasing): string | undefined {
  const matched = new Set(progress.matched);
  const numbers = sought.storedByKey.flatMap((forms, index) =>
    forms.some((texts) => matched.has(keyDigest(salt, texts))) ? [] : index + 1,
  );
  if (numbers.length === 0) return undefined;
  const named = `${numbers.slice(0, MAX_KEYS_NAMED).join(', ')}${numbers.length > MAX_KEYS_NAMED ? ' and later ones' : ''}`;
  const which =
    numbers.length === sought.keyCount
      ? 'these keys'
      : `${numbers.length} of these keys (number ${named} in the list)`;
  const hint = sought.columns.some((name) => sought.isMasked(name))
    ? ' A hashed column has to be spelt exactly as the messages spell it.'
    : '';
  return `No message in the backup has ${which}. Unless they were erased before, check the source's name and the keys.${hint}`;
}

function hasHashAsKey(sought: Sought): boolean {
  return sought.columns.some(
    (name, index) =>
      sought.isMasked(name) && sought.given.some((texts) => /^[\da-f]{64}$/.test(at(texts, index))),
  );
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
