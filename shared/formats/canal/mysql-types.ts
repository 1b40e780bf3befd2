import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { type CellType, PLAIN } from '../cell-types.ts';

/** MySQL's column types, for values that Canal has written as text. */

const BYTES: CellType = {
  kind: 'binary',
  read(cell) {
    if (typeof cell === 'string' && !/[\u0100-\uffff]/.test(cell)) return Buffer.from(cell, 'latin1');
    throw new RowError('BAD_VALUE', 'is not bytes in ISO 8859-1, as Canal writes them');
  },
};

const TYPES: readonly [RegExp, CellType][] = [
  [/^(bigint\b.*unsigned|serial\b|bit\b|decimal\b|dec\b|numeric\b|fixed\b)/, PLAIN.decimal],
  [/^(bigint\b|int(eger)?\b.*unsigned)/, PLAIN.long],
  [/^((tiny|small|medium)?int|integer|bool|boolean|year)\b/, PLAIN.int],
  [/^float\b/, PLAIN.float],
  [/^(double|real)\b/, PLAIN.double],
  [/^date\b/, PLAIN.date],
  [/^(datetime|timestamp)\b/, PLAIN.datetime],
  [/^((var)?binary|\w*blob|geom\w+|(multi)?(point|linestring|polygon))\b/, BYTES],
];

const known = new LRUCache<string, CellType>({
  max: 2000,
  maxSize: 1_000_000,
  sizeCalculation: (_, key) => key.length + 1,
});

export function mysqlType(declared: unknown): CellType | undefined {
  if (typeof declared !== 'string') return undefined;
  return getOrCreate(known, declared, (): CellType => {
    const lowered = declared.trim().toLowerCase();
    if (/^(enum|set)\s*\(/.test(lowered)) return labelled(declared, lowered.startsWith('set'));
    return TYPES.find(([pattern]) => pattern.test(lowered))?.[1] ?? PLAIN.string;
  });
}

/** The binlog has an enum's number, from 1, and a set's bits. */
function labelled(declared: string, isSet: boolean): CellType {
  const labels = [...declared.matchAll(/'((?:[^']|'')*)'/g)].map(([, label = '']) =>
    label.replaceAll("''", "'"),
  );
  return {
    kind: 'string',
    read(cell, time) {
      const text = PLAIN.string.read(cell, time) as string;
      if (!/^-?\d{1,20}$/.test(text)) return text;
      const bits = BigInt.asUintN(64, BigInt(text));
      if (isSet && bits >> BigInt(labels.length) === 0n)
        return labels.filter((_, index) => (bits >> BigInt(index)) & 1n).join(',');
      const label = isSet ? undefined : ['', ...labels][Number(text)];
      if (label === undefined)
        throw new RowError('BAD_VALUE', 'has a number that its enum or set has no label for');
      return label;
    },
  };
}
