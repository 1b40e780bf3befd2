import { type Expression, nullStrict } from '../expression.ts';
import { fitInteger } from '../types/cast.ts';
import type { Bind, FunctionDefinition } from './definition.ts';
import { requireCount } from './signature.ts';

/** Each argument says whether the row's grouping leaves one key out. The first is the highest bit. */
function groupingId(kind: 'byte' | 'long', mostKeys: number): Bind<Expression> {
  return (args, context) => {
    requireCount(args, context, 1, mostKeys);
    return nullStrict({ kind }, args, (...areLeftOut: boolean[]) =>
      fitInteger(
        areLeftOut.reduce((bits, isLeftOut) => bits * 2n + BigInt(isLeftOut), 0n),
        kind,
      ),
    );
  };
}

export const GROUPING: readonly FunctionDefinition[] = [
  {
    kind: 'grouping',
    usage: 'grouping(key)',
    summary: 'With rollup, cube or grouping sets: 1 if the row is a total over the key, else 0.',
    bind: groupingId('byte', 1),
  },
  {
    kind: 'grouping',
    usage: 'grouping_id([key, ...])',
    summary: 'The same for all the keys, as the bits of one number.',
    bind: groupingId('long', 63),
  },
];
