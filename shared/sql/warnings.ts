import { ID_FIELD, OPERATION_FIELD, TIME_FIELD } from '../core/row.ts';
import { isTemporal } from '../core/values/types.ts';
import { findFunction, partsOf, readsClock } from './check.ts';
import type { FunctionDefinition } from './functions/definition.ts';
import type { Query } from './syntax/ast.ts';
import { defaultName } from './syntax/print.ts';

const AGGREGATE =
  'An aggregate sees one batch only, so its results are not running totals: they depend on how Kafka cuts ' +
  'the batches, and they count updates and deletes as rows. Its rows have system fields only if you ' +
  `select max(${ID_FIELD}) as ${ID_FIELD}, max(${TIME_FIELD}) as ${TIME_FIELD}, 'u' as ${OPERATION_FIELD}.`;

/** The ways in which a query's answer can depend on something other than each row's own values. */
export function queryWarnings(query: Query, functions: ReadonlyMap<string, FunctionDefinition>): string[] {
  const oneBatch = (what: string): string =>
    `${what} sees one batch only, so its result depends on how Kafka cuts the batches.`;
  const volatile = (what: string): string => `${what} can give another result when a row is delivered again.`;
  const warnings = partsOf(query).flatMap((part) => {
    switch (part.kind) {
      case 'call': {
        const definition = findFunction(part, functions);
        if (part.over) return oneBatch('A window');
        if (definition.kind === 'aggregate') return AGGREGATE;
        const isVolatile =
          definition.isVolatile?.(part.args.length) ||
          (/date|timestamp/.test(part.name) && part.args.some(readsClock));
        return isVolatile ? volatile(`"${part.name}"`) : [];
      }
      case 'cast':
        return isTemporal(part.type) && readsClock(part.operand)
          ? volatile(`'${defaultName(part.operand)}'`)
          : [];
      case 'select':
        if (part.groupBy.length > 0) return AGGREGATE;
        return part.distinct ? oneBatch('"distinct"') : [];
      case 'set':
        return part.operator === 'union' && part.all ? [] : oneBatch(`"${part.operator}"`);
      case 'query':
        return part.limit || part.offset ? oneBatch('"limit"') : [];
      case 'join':
        return oneBatch('A join');
      case 'subquery':
        return oneBatch('A subquery');
      default:
        return [];
    }
  });
  return [...new Set(warnings)];
}
