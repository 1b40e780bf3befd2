import { ConfigurationError } from '../../core/errors.ts';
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
