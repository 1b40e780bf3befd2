import { at } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { INTEGER_BITS, type IntegerKind, isInteger } from '../../core/values/types.ts';
import { type Expression, nullStrict } from '../expression.ts';
import { fitInteger } from '../types/cast.ts';
import { commonType, INT } from '../types/coercion.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
import { coerce, integer, onlyArgument, requireCount, wrongType } from './signature.ts';

function bitwise(count: number, compute: (...values: bigint[]) => bigint): Bind<Expression> {
  return (args, context) => {
    requireCount(args, context, count);
    const wrong = args.find(({ type }) => !isInteger(type) && type.kind !== 'null');
    if (wrong) throw wrongType(wrong, 'integers', context);
    const common = commonType(
      args.map(({ type }) => type),
      'The operands',
    );
    const kind: IntegerKind = isInteger(common) ? common.kind : 'int';
    return nullStrict({ kind }, args, (...values: (number | bigint)[]) =>
      fitInteger(compute(...values.map(BigInt)), kind),
    );
  };
}

/** Shifting works on bits, so it does not count as an overflow when some fall off the end. */
function shift(compute: (value: bigint, distance: bigint, bits: number) => bigint): Bind<Expression> {
  return (args, context) => {
    requireCount(args, context, 2);
    const [kind, bits] = at(args, 0).type.kind === 'long' ? (['long', 64] as const) : (['int', 32] as const);
    const operands = [coerce(at(args, 0), kind, context), coerce(at(args, 1), 'int', context)];
    return nullStrict({ kind }, operands, (value: number | bigint, distance: number) => {
      const result = BigInt.asIntN(bits, compute(BigInt(value), BigInt(distance & (bits - 1)), bits));
      return kind === 'long' ? result : Number(result);
    });
  };
}

/** As in Spark, a negative number of any width is counted as 64 bits. */
const bitCount: Bind<Expression> = (args, context) => {
  const argument = onlyArgument(args, context);
  const operand = argument.type.kind === 'boolean' ? context.cast(argument, INT) : integer(argument, context);
  return nullStrict(
    INT,
    [operand],
    (value: number | bigint) => BigInt.asUintN(64, BigInt(value)).toString(2).replaceAll('0', '').length,
  );
};

const bitAt: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2);
  const operand = integer(at(args, 0), context);
  const width = INTEGER_BITS[operand.type.kind];
  return nullStrict(
    { kind: 'byte' },
    [operand, coerce(at(args, 1), 'int', context)],
    (value: number | bigint, position: number) => {
      if (position < 0 || position >= width)
        throw new RowError('BAD_ARGUMENT', `A bit's position is from 0 to ${width - 1}.`);
      return Number((BigInt(value) >> BigInt(position)) & 1n);
    },
  );
};

export const BITS: readonly FunctionDefinition[] = [
  scalar(
    'a & b',
    'Bitwise and.',
    bitwise(2, (left, right) => left & right),
    { names: ['&'] },
  ),
  scalar(
    'a | b',
    'Bitwise or.',
    bitwise(2, (left, right) => left | right),
    { names: ['|'] },
  ),
  scalar(
    'a ^ b',
    'Bitwise exclusive or.',
    bitwise(2, (left, right) => left ^ right),
    { names: ['^'] },
  ),
  scalar(
    '~a',
    'Bitwise not.',
    bitwise(1, (value) => ~value),
    { names: ['~'] },
  ),

  scalar(
    'shiftleft(x, bits)',
    'Shifts left.',
    shift((value, distance) => value << distance),
    { names: ['<<'] },
  ),
  scalar(
    'shiftright(x, bits)',
    'Shifts right, keeping the sign.',
    shift((value, distance) => value >> distance),
    { names: ['>>'] },
  ),
  scalar(
    'shiftrightunsigned(x, bits)',
    'Shifts right, filling with zeros.',
    shift((value, distance, bits) => BigInt.asUintN(bits, value) >> distance),
    { names: ['>>>'] },
  ),
  scalar('bit_count(x)', 'The number of bits that are set.', bitCount),
  scalar('bit_get(x, position)', 'One bit, counting from 0 at the right.', bitAt, { names: ['getbit'] }),
];
