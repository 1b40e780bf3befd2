import { VARIABLES } from '../../core/environment.ts';
import { ConfigurationError } from '../../core/errors.ts';
import type { Instance } from '../../spec/instance.ts';
import { readEndpoint } from '../network/endpoint-url.ts';
import { readSimpleLookup, type SimpleLookup } from '../simple-lookup.ts';

/** @throws ConfigurationError */
export function readDynamoLookup(sql: string): SimpleLookup {
  const query = readSimpleLookup(sql);
  if (!/^[\w-]+$/.test(query.table))
    throw new ConfigurationError('Name only the table. The lookup\'s "from" setting gives its database.');
  if (query.keys.length === 0)
    throw new ConfigurationError(
      "A DynamoDB lookup needs the table's whole key, as in: where (id) in (${uid})",
    );
  return query;
}

const SCHEMES = { plain: 'http', secure: 'https', example: 'https://dynamodb.us-east-1.amazonaws.com' };
const AWS_HOST =
  /^(?:vpce-[a-z0-9-]+\.)?dynamodb(?:-fips)?\.([a-z]{2}(?:-[a-z]+)+-\d+)\.(?:(?:vpce\.)?amazonaws\.com(?:\.cn)?|api\.aws)$/;
const PLAIN_DATABASE = 'default';

/** Requests carry the signature of the platform's own role, so only DynamoDB itself, or loopback, may get them. */
export function readAddress(instance: Instance): { readonly endpoint: string; readonly region: string } {
  if (instance.password)
    throw new ConfigurationError("DynamoDB takes the platform's own AWS role. Remove the password.");
  const { url, host, user, usesTls, isLoopback } = readEndpoint(instance, SCHEMES);
  const region = isLoopback ? 'us-east-1' : usesTls && AWS_HOST.exec(host)?.[1];
  if (!region || user || url.pathname !== '/')
    throw new ConfigurationError(`Give DynamoDB's own endpoint, like ${SCHEMES.example}.`);
  return { endpoint: url.origin, region };
}

/** Neither part can hold a dot, so no two namespaces name the same table. */
export function tableName(database: string, table: string): string {
  return database === PLAIN_DATABASE ? table : `${database}.${table}`;
}

export function tableProblem(database: string, table: string): string | undefined {
  const name = tableName(database, table);
  // DynamoDB would also take an ARN in place of a name.
  if (![database, table].every((part) => /^[\w-]+$/.test(part)) || name.length < 3 || name.length > 255)
    return 'The name of a DynamoDB table has 3 to 255 letters, digits, "_" and "-".';
  // The functions' role has rights on this table, so IAM would not stand in the way.
  if (name === process.env[VARIABLES.table]) return "This is the platform's own table. Choose another.";
  return undefined;
}
