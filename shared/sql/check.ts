import { suggestion } from '../core/suggest.ts';
import { type Position, SqlError } from './errors.ts';
import type { FunctionDefinition } from './functions/definition.ts';
import { whyLeftOut } from './left-out.ts';
import type { Call, From, Node, Query, QueryBody } from './syntax/ast.ts';
import { specialWord } from './types/special-dates.ts';

/** What can be told of a query before any message has shown its input's columns. */

type Functions = ReadonlyMap<string, FunctionDefinition>;
type Part = Node | From | QueryBody;

export function findFunction({ name, at }: Call, functions: Functions): FunctionDefinition {
  const definition = functions.get(name);
  if (definition) return definition;
  const refusal = whyLeftOut(name);
  if (refusal) throw new SqlError(refusal, at);
  const names = [...functions.keys()].filter((known) => /^\w+$/.test(known));
  throw new SqlError(`Unknown function "${name}".${suggestion(name, names)}`, at);
}

export function unknownTable(name: string, validNames: Iterable<string>, at: Position): SqlError {
  return new SqlError(`Unknown table "${name}".${suggestion(name, validNames)}`, at);
}

export function requireKnownNames(query: Query, tableNames: readonly string[], functions: Functions): void {
  const parts = partsOf(query);
  const withNames = parts.flatMap((part) =>
    part.kind === 'query' ? part.with.map(({ alias }) => alias.name) : [],
  );
  const tables = [...tableNames, ...withNames].map((name) => name.toLowerCase());
  for (const part of parts) {
    if (part.kind === 'call') findFunction(part, functions);
    if (part.kind === 'table' && !tables.includes(part.name.toLowerCase()))
      throw unknownTable(part.name, tables, part.at);
  }
}

export function functionsIn(root: Part, functions: Functions): FunctionDefinition[] {
  return [
    ...new Set(partsOf(root).flatMap((part) => (part.kind === 'call' ? findFunction(part, functions) : []))),
  ];
}

/** Whether one output row can depend on, or stand in for, many input rows. */
export function summarizesRows(query: Query, functions: Functions): boolean {
  return partsOf(query).some((part) => {
    if (part.kind === 'call') return ['aggregate', 'window'].includes(findFunction(part, functions).kind);
    if (part.kind === 'recognize') return true;
    if (part.kind === 'select')
      return part.distinct || part.groupBy.length > 0 || part.groupingSets !== undefined;
    if (part.kind === 'set') return part.operator !== 'union' || !part.all;
    return part.kind === 'query' && (part.limit ?? part.offset) !== undefined;
  });
}

/** Whether this is text such as 'today', which means another date in each batch. */
export function readsClock(node: Node): boolean {
  const word =
    node.kind === 'literal' && typeof node.value === 'string' ? specialWord(node.value) : undefined;
  return word !== undefined && word !== 'epoch';
}

/** Every expression, table and query within a query, at any depth. */
export function partsOf(root: Part): Part[] {
  // `case x when` repeats one node in each branch, so nodes are visited once.
  const seen = new Set<object>([root]);
  for (const value of seen) {
    if ('kind' in value && value.kind === 'literal') continue;
    for (const [field, child] of Object.entries(value)) {
      if (typeof child === 'object' && child !== null && field !== 'at' && field !== 'type') seen.add(child);
    }
  }
  return [...seen].filter((value) => 'kind' in value) as Part[];
}
