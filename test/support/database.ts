import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { inject } from 'vitest';

export const uniqueName = (prefix = 't') => `${prefix}_${randomUUID().slice(0, 8)}`;

/** Runs SQL and gives the rows as arrays of Postgres's own text, so that the driver cannot round them. */
export async function query(sql, url = inject('postgresUrl')) {
  const client = new pg.Client({ connectionString: url, types: { getTypeParser: () => (text) => text } });
  await client.connect();
  try {
    const result = await client.query({ text: sql, rowMode: 'array' });
    return [result].flat().at(-1).rows;
  } finally {
    await client.end();
  }
}

export const SYSTEM_COLUMNS = 'ums_id_ bigint, ums_ts_ timestamp, ums_active_ int';
