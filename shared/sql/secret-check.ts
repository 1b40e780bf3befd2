import { partsOf } from './check.ts';
import { SqlError } from './errors.ts';
import type { FunctionDefinition } from './functions/definition.ts';
import { BUILT_IN_FUNCTIONS } from './functions/registry.ts';
import { PLAIN_NAME } from './functions/secret.ts';
import type { Call, Node, Query } from './syntax/ast.ts';

const DIGESTS = ['sha2', 'sha1', 'sha', 'md5'];
const JOINS = ['concat', 'concat_ws', '||'];

/** Nothing but a digest gets a secret's value, so no row, preview or error can hold it. @throws SqlError */
export function requireHashedSecrets(
  root: Node | Query,
  functions: ReadonlyMap<string, FunctionDefinition>,
): void {
  const calls = partsOf(root).filter((part) => part.kind === 'call');
  // A UDF of the same name would be given the value.
  const isBuiltIn = (node: Node | undefined, names: readonly string[]): node is Call =>
    node?.kind === 'call' &&
    names.includes(node.name) &&
    functions.get(node.name) === BUILT_IN_FUNCTIONS.get(node.name);
  const hashed = new Set(calls.flatMap((call) => (isBuiltIn(call, DIGESTS) ? call.args.slice(0, 1) : [])));
  for (const node of hashed)
    if (isBuiltIn(node, JOINS)) for (const argument of node.args) hashed.add(argument);
  for (const call of calls.filter(({ name }) => functions.get(name)?.isSecret)) {
    if (call.args[0]?.kind !== 'literal') throw new SqlError(PLAIN_NAME, call.at);
    if (!hashed.has(call))
      throw new SqlError(
        "A secret may only be hashed, so that it shows in no row. Write it like sha2(concat(secret('salt'), email), 256).",
        call.at,
      );
  }
}
