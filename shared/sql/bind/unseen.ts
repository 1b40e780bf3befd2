import { ConfigurationError, InvalidExpression, Overload, RowError } from '../../core/errors.ts';
import { Regex } from '../../core/regex/regex.ts';
import { findFunction, partsOf } from '../check.ts';
import { locate, SqlError } from '../errors.ts';
import type { Query } from '../syntax/ast.ts';
import type { BindContext } from './context.ts';

/**
 * Finds the faults that a query has whatever its input's columns are. `context` has an input in which every
 * column is null. Any other fault of binding may be that of those nulls, and waits for a real message.
 * @throws SqlError
 */
export function requireSoundOnAnyInput(query: Query, context: BindContext): void {
  for (const part of partsOf(query)) {
    if (part.kind !== 'call') continue;
    for (const position of findFunction(part, context.functions).regexArguments ?? []) {
      const pattern = part.args[position];
      if (pattern?.kind === 'literal' && typeof pattern.value === 'string')
        locate(part.at, () => new Regex(pattern.value as string, context.execution));
    }
  }
  try {
    context.bindQuery(query, context);
  } catch (error) {
    if (error instanceof Overload) throw new SqlError(error.message, query.at);
    const mayBeOfNulls = [ConfigurationError, InvalidExpression, RowError].some(
      (kind) => error instanceof kind,
    );
    if (context.budget.terms < 0 || !mayBeOfNulls) throw error;
  }
}
