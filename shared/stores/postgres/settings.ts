import * as z from 'zod';
import type { Instance } from '../../spec/instance.ts';
import { bindKeys, type LookupQuery, readLookupQuery } from '../lookup-query.ts';
import { readSqlAddress, type SqlAddress } from '../sql/address.ts';
import { sqlSinkSettings } from '../sql/settings.ts';

export function readAddress(instance: Instance): SqlAddress {
  return readSqlAddress(instance, { title: 'Postgres', schemes: ['postgres', 'postgresql'], port: 5432 });
}

const QUOTING =
  /--[^\n]*|\/\*.*?\*\/|\be'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"(?:[^"]|"")*"|\$((?:[a-z_]\w*)?)\$.*?\$\1\$/gis;

export function readPostgresLookup(sql: string): LookupQuery {
  return readLookupQuery(sql, QUOTING);
}

/** The user's query, with these expressions for its keys. */
export function withKeys(query: LookupQuery, values: readonly string[]): string {
  return bindKeys(query, (index, expression) =>
    expression ? `${expression} = ${values[index]}` : `${values[index]}`,
  );
}

export const LOCK_TIMEOUT_MS = 5000;
export const MAX_NAME_BYTES = 63;

export const sinkSettings = sqlSinkSettings.extend({
  schema: z.string().min(1).optional().describe("The table's schema. By default, the user's search path."),
});
