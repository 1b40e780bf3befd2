import { suggestion } from '../suggest.ts';
import { type Position, SqlError } from './errors.ts';
import type { FunctionDefinition } from './functions/definition.ts';
import type { Call, From, Node, Query, QueryBody } from './syntax/ast.ts';

/** What can be told of a query before any message has shown its input's columns. */

type Functions = ReadonlyMap<string, FunctionDefinition>;
type Part = Node | From | QueryBody;

export function findFunction({ name, at }: Call, functions: Functions): FunctionDefinition {
  const definition = functions.get(name);
  if (definition) return definition;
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
