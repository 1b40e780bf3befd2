import { namespaceOf } from '../core/namespace.ts';
import { isPattern, matchesPattern } from '../core/pattern.ts';
import type { Source } from '../spec/source.ts';
import { canal } from './canal/format.ts';
import { connect } from './connect/format.ts';
import { debezium } from './debezium/format.ts';
import { dms } from './dms/format.ts';
import type { Format } from './format.ts';
import { json } from './json/format.ts';
import { maxwell } from './maxwell/format.ts';
import { ums } from './ums/format.ts';

export const FORMATS: readonly Format[] = [ums, json, debezium, connect, canal, maxwell, dms];

/** For a source that a schema has already validated. */
export function formatOf(source: Pick<Source, 'format'>): Format {
  const format = FORMATS.find(({ name }) => name === source.format);
  if (!format) throw new TypeError(`"${source.format}" is not a format.`);
  return format;
}

/** Whether its updates may leave out a value, so that they have to be written in order. */
export function mayBePartial(source: Source): boolean {
  return source.partialUpdates ?? formatOf(source).mayBePartial ?? false;
}

/** Whether the platform makes the ids of its rows, where UMS brings its own. */
export function makesIds(source: Source): boolean {
  return 'epoch' in formatOf(source).settings;
}

/** For a source of many tables that has been given the namespace of one: it then reads only that one. */
export function narrowedSource(source: Source): Source {
  const { table } = namespaceOf(source.namespace);
  const above = source.table?.split('.') ?? [];
  const claimed = above.pop();
  return {
    ...source,
    ...(isPattern(claimed) && matchesPattern(claimed, table) && { table: [...above, table].join('.') }),
    ...(isPattern(source.topic) && formatOf(source).tableFrom === 'topic' && { tableOfTopic: table }),
  };
}
