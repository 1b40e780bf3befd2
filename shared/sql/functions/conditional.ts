import { at, chunks } from '../../core/collections.ts';
import { RowError } from '../../core/errors.ts';
import { constant, type Expression } from '../expression.ts';
import { BOOLEAN, INT, NULL, STRING } from '../types/coercion.ts';
import { extremeOf } from '../types/ordering.ts';
import { equals, nullSafeEquals } from './comparison.ts';
import { type Bind, type FunctionDefinition, scalar } from './definition.ts';
import { coerce, MANY, requireCount, unify } from './signature.ts';

/** The arguments are condition, result, condition, result, and perhaps a last result. Only one is computed. */
const caseWhen: Bind<Expression> = (args, context) => {
  requireCount(args, context, 2, MANY);
  const padded = args.length % 2 === 0 ? [...args, constant(NULL, null)] : args;
  const isCondition = (index: number): boolean => index % 2 === 0 && index < padded.length - 1;
  const conditions = padded
    .filter((_, index) => isCondition(index))
    .map((test) => coerce(test, 'boolean', context));
  const { type, args: results } = unify(
    padded.filter((_, index) => !isCondition(index)),
    context,
  );
  return {
    type,
    evaluate(row) {
      const branch = conditions.findIndex(({ evaluate }) => evaluate(row) === true);
      return at(results, branch < 0 ? conditions.length : branch).evaluate(row);
    },
  };
};

const coalesce: Bind<Expression> = (args, context) => {
  requireCount(args, context, 1, MANY);
  const unified = unify(args, context);
  return {
    type: unified.type,
    evaluate(row) {
      for (const { evaluate } of unified.args) {
        const value = evaluate(row);
        if (value !== null) return value;
      }
      return null;
    },
  };
};

const nullIf: Bind<Expression> = (args, context) => {
  const isEqual = equals(args, context);
  const { type, evaluate } = at(args, 0);
  return { type, evaluate: (row) => (isEqual.evaluate(row) === true ? null : evaluate(row)) };
};

const ifNotNull: Bind<Expression> = (args, context) => {
  const { evaluate } = at(args, 0);
  return caseWhen(args.with(0, { type: BOOLEAN, evaluate: (row) => evaluate(row) !== null }), context);
};

function extreme(sign: 1 | -1): Bind<Expression> {
  return (args, context) => {
    requireCount(args, context, 2, MANY);
    const unified = unify(args, context, false);
    const choose = extremeOf(unified.type, sign);
    return {
      type: unified.type,
      evaluate: (row) => choose(unified.args.map(({ evaluate }) => evaluate(row))),
    };
  };
}

const raiseError: Bind<Expression> = (args, context) => {
  const message = coerce(at(args, 0), 'string', context);
  // A reason is logged, so only text from the query itself may become one.
  const reason = message.isConstant ? String(message.evaluate([])) : 'The query called raise_error.';
  return {
    type: NULL,
    evaluate() {
      throw new RowError('RAISED', reason);
    },
  };
};

const assertTrue: Bind<Expression> = (args, context) => {
  requireCount(args, context, 1, 2);
  const failure = raiseError(
    [args[1] ?? constant(STRING, 'The condition of assert_true does not hold.')],
    context,
  );
  return caseWhen([at(args, 0), constant(NULL, null), failure], context);
};

/** `decode(x, search, result, ...)`, in which a null matches a null. */
export const decodeValue: Bind<Expression> = (args, context) => {
  const branches = chunks(args.slice(1), 2).flatMap(([search, result]) =>
    search && result ? [nullSafeEquals([at(args, 0), search], context), result] : (search ?? []),
  );
  // Spark's default is a null string, which makes text of the other results too.
  return caseWhen(branches.length % 2 === 0 ? [...branches, constant(STRING, null)] : branches, context);
};

function taking(count: number, bind: Bind<Expression>): Bind<Expression> {
  return (args, context) => {
    requireCount(args, context, count);
    return bind(args, context);
  };
}

function withZero(bind: Bind<Expression>): Bind<Expression> {
  return taking(1, (args, context) => bind([...args, constant(INT, 0)], context));
}

export const CONDITIONAL: readonly FunctionDefinition[] = [
  scalar('case [x] when a then b ... [else c] end', 'The result of the first branch that holds.', caseWhen, {
    names: ['case'],
  }),
  scalar('if(condition, a, b)', 'a if the condition is true, else b.', taking(3, caseWhen)),
  scalar('coalesce(a, ...)', 'The first value that is not null.', coalesce),
  scalar('nvl(a, b)', 'a, or b if a is null.', taking(2, coalesce), { names: ['ifnull'] }),
  scalar('nvl2(a, b, c)', 'b if a is not null, else c.', taking(3, ifNotNull)),
  scalar('nullif(a, b)', 'Null if a equals b, else a.', nullIf),
  scalar('nullifzero(x)', 'Null if x is 0, else x.', withZero(nullIf)),
  scalar('zeroifnull(x)', '0 if x is null, else x.', withZero(coalesce)),
  scalar('greatest(a, b, ...)', 'The greatest value that is not null.', extreme(1)),
  scalar('least(a, b, ...)', 'The least value that is not null.', extreme(-1)),
  scalar(
    'raise_error(message)',
    'Makes the row a dead letter. A constant message becomes its reason.',
    taking(1, raiseError),
  ),
  scalar(
    'assert_true(condition[, message])',
    'Null if the condition is true; otherwise the same as raise_error.',
    assertTrue,
  ),
];
