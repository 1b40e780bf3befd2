import type { Change, Shape } from '../../core/changes/change.ts';
import { codeOf } from '../../core/errors.ts';
import { TIME_FIELD } from '../../core/row.ts';
import type { TimeZone } from '../../core/values/time-zone.ts';
import { columnIndex, type DataType } from '../../core/values/types.ts';
import type { Tree } from '../documents/tree.ts';
import type { Client } from './client.ts';
import type { OpenSearchSinkSettings } from './settings.ts';

const DATE_PARTS: Readonly<Record<string, [number, number]>> = {
  yyyy: [0, 4],
  MM: [5, 7],
  dd: [8, 10],
  HH: [11, 13],
};

/** A term has at most 32,766 bytes, and a character up to four. */
const KEYWORD = { type: 'keyword', ignore_above: 8191 };
const UNINDEXED = { type: 'object', enabled: false };
const MAPPINGS: Readonly<Record<string, object>> = {
  null: KEYWORD,
  string: KEYWORD,
  boolean: { type: 'boolean' },
  byte: { type: 'long' },
  short: { type: 'long' },
  int: { type: 'long' },
  long: { type: 'long' },
  float: { type: 'double' },
  double: { type: 'double' },
  decimal: { type: 'double' },
  binary: { type: 'binary' },
  date: { type: 'date', format: 'strict_date' },
  datetime: { type: 'date', format: 'uuuu-MM-dd HH:mm:ss.SSSSSS||strict_date_optional_time' },
};

export function indexSuffix(
  shape: Shape,
  change: Change,
  settings: OpenSearchSinkSettings,
  zone: TimeZone,
): string {
  if (!settings.indexSuffix) return '';
  const changed =
    settings.datedBy === 'change' ? change.values[columnIndex(shape.columns, TIME_FIELD)] : null;
  const datetime = typeof changed === 'string' ? changed : zone.datetimeAt(Math.floor(Date.now() / 1000));
  return settings.indexSuffix.replace(/yyyy|MM|dd|HH/g, (part) =>
    datetime.slice(...(DATE_PARTS[part] ?? [])),
  );
}

export async function indexExists(client: Client, index: string): Promise<boolean> {
  try {
    await client.send({ method: 'HEAD', path: [index] });
    return true;
  } catch (error) {
    if (codeOf(error) === 'OPENSEARCH_404') return false;
    throw error;
  }
}

export async function createIndex(client: Client, index: string, trees: readonly Tree[]): Promise<void> {
  // Left to itself, the store types a later column by its first value, and takes text for a date.
  const mappings = {
    date_detection: false,
    dynamic_templates: [
      { text: { match_mapping_type: 'string', mapping: KEYWORD } },
      { fractions: { match_mapping_type: 'double', mapping: MAPPINGS.double } },
    ],
    properties: propertiesOf(trees),
  };
  try {
    await client.send({ method: 'PUT', path: [index], body: JSON.stringify({ mappings }) });
  } catch (error) {
    if (codeOf(error) !== 'OPENSEARCH_RESOURCE_ALREADY_EXISTS_EXCEPTION') throw error;
  }
}

function propertiesOf(trees: readonly Tree[]): object {
  return Object.fromEntries(
    trees.map((tree) => [
      tree.name,
      'members' in tree ? { properties: propertiesOf(tree.members) } : mappingOf(tree.type),
    ]),
  );
}

function mappingOf(type: DataType): object {
  return type.kind === 'array' ? mappingOf(type.element) : (MAPPINGS[type.kind] ?? UNINDEXED);
}
