import pg from 'pg';
import { namespaceOf } from '../../shared/core/namespace.ts';
import { type AnyDefinition, type FlowDefinition, isBackup } from '../../shared/spec/flow.ts';
import { EMBEDDED_URL, findInstance } from '../../shared/spec/instance.ts';
import { readTable } from '../../shared/stores/postgres/catalog.ts';
import { AS_TEXT } from '../../shared/stores/postgres/read-values.ts';
import { sinkSettings } from '../../shared/stores/postgres/settings.ts';
import { quoteName } from '../../shared/stores/postgres/table.ts';

const MAX_ROWS = 20;

export interface EmbeddedTable {
  readonly namespace: string;
  readonly columns: readonly { readonly name: string; readonly type: string }[];
  readonly rows: readonly (readonly (string | null)[])[];
  readonly total: number;
}

/** The first rows of each table that these Flows write in the embedded Postgres. */
export async function embeddedTables(url: string, flows: readonly AnyDefinition[]): Promise<EmbeddedTable[]> {
  const client = new pg.Client({ connectionString: url, ssl: false });
  const tables = new Map<string, EmbeddedTable>();
  await client.connect();
  try {
    // PGlite has one session, and only a transaction keeps other connections' messages out of ours.
    await client.query('begin');
    for (const { flow, instances } of flows.filter((own): own is FlowDefinition => !isBackup(own))) {
      const namespace = namespaceOf(flow.sink.namespace);
      if (findInstance(instances, namespace)?.url !== EMBEDDED_URL) continue;
      const table = await readTable(client, {
        schema: sinkSettings.parse(flow.sink).schema,
        table: namespace.table,
      });
      if (!table) continue;
      const order = table.uniqueKeys[0]?.map(quoteName).join(', ') ?? 'ctid';
      const text = `select *, count(*) over () from ${table.sqlName} order by ${order} limit ${MAX_ROWS}`;
      const { rows } = await client.query<(string | null)[]>({ text, rowMode: 'array', types: AS_TEXT });
      tables.set(table.sqlName, {
        namespace: flow.sink.namespace,
        columns: table.columns.map(({ name, declaredType }) => ({ name, type: declaredType })),
        rows: rows.map((row) => row.slice(0, -1)),
        total: Number(rows[0]?.at(-1) ?? 0),
      });
    }
    await client.query('commit');
  } finally {
    await client.end();
  }
  return [...tables.values()];
}
