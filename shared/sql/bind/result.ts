import { type Column, isNested } from '../../core/values/types.ts';
import { SqlError } from '../errors.ts';
import { columnAt } from '../expression.ts';
import { project } from '../run/project.ts';
import type { Relation } from '../run/relation.ts';
import type { Query } from '../syntax/ast.ts';
import { cast } from '../types/cast.ts';
import { isZoneless, STRING, TIMESTAMP } from '../types/coercion.ts';
import { holdsInterval } from '../types/intervals.ts';
import type { BindContext } from './context.ts';
import { bindQuery } from './query.ts';

/** No sink has a type for an interval, so one leaves a step as the text that Spark gives it. */
export function bindResult(query: Query, context: BindContext): Relation {
  const relation = bindQuery(query, context);
  const nested = relation.columns.find(({ type }) => isNested(type) && holdsInterval(type));
  if (nested)
    throw new SqlError(
      `"${nested.name}" holds an interval, which no sink can store. Cast it to string or bigint.`,
      query.at,
    );
  const isPlain = ({ type }: Column): boolean => type.kind !== 'interval' && !isZoneless(type);
  if (relation.columns.every(isPlain)) return relation;
  const outputs = relation.columns.map((column, index) => {
    const own = { ...columnAt(index, column.type), column };
    const expression = isPlain(column) ? own : cast(own, isZoneless(own.type) ? TIMESTAMP : STRING, context);
    return { name: column.name, expression, reads: new Set([index]) };
  });
  return project(relation, outputs, context.execution);
}
