import { InvalidExpression } from '../../core/errors.ts';
import { bindAlone } from '../bind/alone.ts';
import { functionsIn } from '../check.ts';
import { SqlError } from '../errors.ts';
import type { FunctionDefinition } from '../functions/definition.ts';
import { requireHashedSecrets } from '../secret-check.ts';
import { parseExpression } from '../syntax/parse.ts';
import { convertArguments, type Signature } from './signature.ts';

/** `functions` holds the UDFs declared before this one, so a UDF cannot call itself, even through another. */
export async function sqlUdf(
  name: string,
  signature: Signature,
  sql: string,
  functions: ReadonlyMap<string, FunctionDefinition>,
): Promise<FunctionDefinition> {
  const body = await parseExpression(sql);
  const used = functionsIn(body, functions);
  requireHashedSecrets(body, functions);
  bindAlone(body, signature.parameters, signature.result, functions);
  const preparing = used.filter(({ prepare }) => prepare);
  return {
    kind: 'scalar',
    usage: `${name}()`,
    summary: 'A UDF in SQL.',
    isVolatile: () => used.some(({ isVolatile }) => isVolatile?.(0)),
    prepare:
      preparing.length > 0
        ? async () => void (await Promise.all(preparing.map(({ prepare }) => prepare?.())))
        : undefined,
    bind(args, context) {
      const converted = convertArguments(signature, args, context);
      try {
        const { type, evaluate } = context.cast(
          context.body(body, signature.parameters, functions),
          signature.result,
        );
        return { type, evaluate: (row) => evaluate(converted.map((argument) => argument.evaluate(row))) };
      } catch (error) {
        // A position in the UDF's own text would mislead the query's author.
        throw error instanceof SqlError ? new InvalidExpression(error.problem) : error;
      }
    },
  };
}
