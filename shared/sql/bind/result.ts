import { type Column, isNested } from '../../core/values/types.ts';
import { SqlError } from '../errors.ts';
import { project } from '../plan/build.ts';
import type { Plan } from '../plan/plan.ts';
import { columnTerm, widened } from '../plan/term.ts';
import type { Query } from '../syntax/ast.ts';
import { cast } from '../types/cast.ts';
import { isZoneless, STRING, TIMESTAMP } from '../types/coercion.ts';
import { holdsInterval } from '../types/intervals.ts';
import type { BindContext } from './context.ts';
import { bindQuery } from './query.ts';

/** No sink has a type for an interval, so one leaves a step as the text that Spark gives it. */
export function bindResult(query: Query, context: BindContext): Plan {
  const plan = bindQuery(query, context);
  const nested = plan.columns.find(({ type }) => isNested(type) && holdsInterval(type));
  if (nested)
    throw new SqlError(
      `"${nested.name}" holds an interval, which no sink can store. Cast it to string or bigint.`,
      query.at,
    );
  const isPlain = ({ type }: Column): boolean => type.kind !== 'interval' && !isZoneless(type);
  if (plan.columns.every(isPlain)) return plan;
  const outputs = plan.columns.map((column, index) => {
    const own = { ...columnTerm(index, column.type), column };
    const expression = isPlain(column) ? own : cast(own, isZoneless(own.type) ? TIMESTAMP : STRING, context);
    return { name: column.name, term: widened(own, expression) };
  });
  return project(plan, outputs);
}
