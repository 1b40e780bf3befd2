import { at } from '../../core/collections.ts';
import { ACTIVE_FIELD, OPERATION_FIELD } from '../../core/row.ts';
import type { CompareOptions, Comparison } from '../sink.ts';
import { type FilledColumn, versionIndex } from './layout.ts';
import type { Cells } from './row-binary.ts';

export function versionOf(columns: readonly FilledColumn[], row: Cells): bigint {
  const index = versionIndex(columns);
  return BigInt(at(columns, index).codec.text(row[index] as Buffer, { kind: 'long' }));
}

export function comparison(
  columns: readonly FilledColumn[],
  row: Cells,
  stored: Cells,
  unstored: readonly string[],
  options: CompareOptions = {},
): Comparison {
  const values = Object.fromEntries(
    columns.map(({ source, codec }, index) => {
      const bytes = stored[index];
      return [source.name, bytes ? codec.text(bytes, source.type) : null];
    }),
  );
  const differing = columns.filter(({ source }, index) => {
    const [sent, kept] = [row[index], stored[index]];
    return source.name !== OPERATION_FIELD && (sent && kept ? !sent.equals(kept) : sent !== kept);
  });
  return {
    kind: 'stored',
    version: versionOf(columns, stored),
    isLive: ['1', 'true'].includes(values[ACTIVE_FIELD] ?? ''),
    differing: [...differing.map(({ source }) => source.name), ...unstored],
    ...(options.withValues && { values }),
  };
}
