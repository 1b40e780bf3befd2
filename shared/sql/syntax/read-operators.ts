import { at } from '../../core/collections.ts';
import { SqlError } from '../errors.ts';
import { LIMITS } from '../limits.ts';
import { call, type Node } from './ast.ts';
import { numberLiteral } from './literals.ts';
import type { Tree, TreeReader } from './tree.ts';

type Read = (tree: Tree) => Node;

/** Spark's arithmetic operators, from the loosest to the tightest. */
const ARITHMETIC: readonly Readonly<Record<string, string>>[] = [
  { BitwiseOr: '|' },
  { BitwiseXor: '^' },
  { BitwiseAnd: '&' },
  { '<<': '<<', '>>': '>>', '>>>': '>>>' },
  { Plus: '+', Minus: '-', StringConcat: '||' },
  { Multiply: '*', Divide: '/', Modulo: '%', MyIntegerDivide: 'div' },
];

const OTHER_BINARY: Readonly<Record<string, string>> = {
  Eq: '=',
  NotEq: '<>',
  Lt: '<',
  LtEq: '<=',
  Gt: '>',
  GtEq: '>=',
  Spaceship: '<=>',
  And: 'and',
  Or: 'or',
};

const PREFIXES: Readonly<Record<string, string>> = { Minus: 'negative', Plus: 'positive', BitwiseNot: '~' };

interface Chain {
  readonly operands: Tree[];
  readonly operators: string[];
}

export function readOperator(reader: TreeReader, tree: Tree, read: Read): Node {
  if (isArithmetic(tree)) {
    const chain = flatten(reader, tree);
    if (chain.operators.length > 0) return associate(reader, chain, 0, read);
  }
  if (tree.BinaryOp) {
    const { left, op, right } = tree.BinaryOp;
    const name = OTHER_BINARY[op] ?? reader.refuse(`operator ${reader.variant(op)[0]}`, right);
    return call(name, [read(left), read(right)], reader.positionBefore(right));
  }
  const { op, expr } = tree.UnaryOp;
  const position = reader.positionBefore(expr);
  const digits = reader.numberText(expr);
  // The sign belongs to the number, or -2147483648 would not be an int.
  if (op === 'Minus' && digits) return numberLiteral(`-${digits}`, position);
  const name =
    op === 'Not' || op === 'BangNot' ? 'not' : (PREFIXES[op] ?? reader.refuse(`operator ${op}`, expr));
  return call(name, [read(expr)], position);
}

function isArithmetic(tree: Tree): boolean {
  if (tree.UnaryOp) return Object.hasOwn(PREFIXES, tree.UnaryOp.op);
  return tree.BinaryOp !== undefined && ARITHMETIC.some((level) => Object.hasOwn(level, tree.BinaryOp.op));
}

/** The parser ranks `||`, `~` and the shifts differently from Spark, so a chain is laid flat and ranked again. */
function flatten(reader: TreeReader, tree: Tree): Chain {
  if (!isArithmetic(tree)) return { operands: [tree], operators: [] };
  return reader.nested(tree, () => {
    if (tree.UnaryOp) {
      const { operands, operators } = flatten(reader, tree.UnaryOp.expr);
      return {
        operands: operands.with(0, { UnaryOp: { op: tree.UnaryOp.op, expr: operands[0] } }),
        operators,
      };
    }
    const [left, right] = [flatten(reader, tree.BinaryOp.left), flatten(reader, tree.BinaryOp.right)];
    const shift = tree.BinaryOp.op === 'BitwiseOr' ? reader.shiftBefore(tree.BinaryOp.right) : undefined;
    const operators = [...left.operators, shift ?? tree.BinaryOp.op, ...right.operators];
    if (operators.length > LIMITS.depth) {
      throw new SqlError(`A chain has more than ${LIMITS.depth} parts. Split it.`, reader.position(tree));
    }
    return { operands: [...left.operands, ...right.operands], operators };
  });
}

function associate(reader: TreeReader, { operands, operators }: Chain, level: number, read: Read): Node {
  if (operators.length === 0) return read(operands[0]);
  const names = at(ARITHMETIC, level);
  const split = operators.findLastIndex((operator) => Object.hasOwn(names, operator));
  if (split < 0) return associate(reader, { operands, operators }, level + 1, read);
  const left = { operands: operands.slice(0, split + 1), operators: operators.slice(0, split) };
  const right = { operands: operands.slice(split + 1), operators: operators.slice(split + 1) };
  const args = [associate(reader, left, level, read), associate(reader, right, level + 1, read)];
  return call(names[at(operators, split)] ?? '', args, reader.positionBefore(right.operands[0]));
}
