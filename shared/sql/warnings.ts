import { isTemporal } from '../core/values/types.ts';
import { findFunction, partsOf, readsClock } from './check.ts';
import type { FunctionDefinition } from './functions/definition.ts';
import type { Call, Cast, Query } from './syntax/ast.ts';
import { defaultName } from './syntax/print.ts';

const AGGREGATE =
  'An aggregate sees one batch only, so its results are not running totals: they depend on how Kafka cuts ' +
  'the batches, and they count updates and deletes as rows.';

export function isOfOneBatch(warning: string): boolean {
  return warning.includes('sees one batch only');
}

/** The ways in which a query's answer can depend on something other than each row's own values. */
export function queryWarnings(query: Query, functions: ReadonlyMap<string, FunctionDefinition>): string[] {
  const oneBatch = (what: string): string =>
    `${what} sees one batch only, so its result depends on how Kafka cuts the batches.`;
  const volatile = (what: string | undefined): string[] =>
    what ? [`${what} can give another result when a row is delivered again.`] : [];
  const warnings = partsOf(query).flatMap((part) => {
    switch (part.kind) {
      case 'call': {
        const definition = findFunction(part, functions);
        if (part.over) return oneBatch('A window');
        if (definition.kind === 'aggregate') return AGGREGATE;
        return volatile(volatileIn(part, functions));
      }
      case 'cast':
        return volatile(volatileIn(part, functions));
      case 'select':
        if (part.groupBy.length > 0) return AGGREGATE;
        return part.distinct ? oneBatch('"distinct"') : [];
      case 'set':
        return part.operator === 'union' && part.all ? [] : oneBatch(`"${part.operator}"`);
      case 'query':
        return part.limit || part.offset ? oneBatch('"limit"') : [];
      case 'recognize':
        return oneBatch('A pattern');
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

/** How the query has written it, if its result is not decided by its arguments. */
export function volatileIn(
  node: Call | Cast,
  functions: ReadonlyMap<string, FunctionDefinition>,
): string | undefined {
  if (node.kind === 'cast')
    return isTemporal(node.type) && readsClock(node.operand) ? `'${defaultName(node.operand)}'` : undefined;
  const isVolatile =
    findFunction(node, functions).isVolatile?.(node.args.length) ||
    (/date|timestamp/.test(node.name) && node.args.some(readsClock));
  return isVolatile ? `"${node.name}"` : undefined;
}
