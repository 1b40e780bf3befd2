import { ConfigurationError, InvalidExpression } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import { secretsNamedIn } from '../../spec/sql-secrets.ts';
import type { Udf } from '../../spec/udf.ts';
import { SqlError } from '../errors.ts';
import type { FunctionDefinition } from '../functions/definition.ts';
import { BUILT_IN_FUNCTIONS } from '../functions/registry.ts';
import { secretFunction } from '../functions/secret.ts';
import { signatureOf } from './signature.ts';
import { sqlUdf } from './sql-udf.ts';

/**
 * The built-in functions and these UDFs, with the secrets that they and the query name. A UDF wins over a built-in of the same name, so that a Flow
 * keeps its meaning when a later release adds one.
 * @throws ConfigurationError that names the UDF.
 */
export async function functionsWith(
  udfs: readonly Udf[],
  query = '',
  store?: Secrets,
): Promise<ReadonlyMap<string, FunctionDefinition>> {
  const names = secretsNamedIn([query], udfs);
  if (udfs.length + names.length === 0) return BUILT_IN_FUNCTIONS;
  const functions = new Map(BUILT_IN_FUNCTIONS).set('secret', secretFunction({ names, store }));
  for (const udf of udfs) {
    try {
      if (RESERVED.includes(udf.name))
        throw new InvalidExpression('That name is a keyword of SQL. Choose another.');
      functions.set(udf.name, await define(udf, functions));
    } catch (error) {
      if (!(error instanceof InvalidExpression || error instanceof SqlError)) throw error;
      throw new ConfigurationError(
        `UDF "${udf.name}": ${error instanceof SqlError ? error.problem : error.message}`,
      );
    }
  }
  return functions;
}

/** Operators and other syntax are bound through these names. */
const RESERVED =
  'and or not in between case like ilike rlike div isnull isnotnull negative positive struct count'.split(
    ' ',
  );

async function define(
  udf: Udf,
  earlier: ReadonlyMap<string, FunctionDefinition>,
): Promise<FunctionDefinition> {
  const signature = signatureOf(udf);
  if (udf.sql !== undefined) return sqlUdf(udf.name, signature, udf.sql, new Map(earlier));
  const { javascriptUdf } = await import('./javascript-udf.ts');
  return javascriptUdf(udf.name, signature, udf.javascript ?? '', udf.aggregate);
}
