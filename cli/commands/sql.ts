import { at } from '../../shared/core/collections.ts';
import { Overload, type RowError } from '../../shared/core/errors.ts';
import { sourcesOf } from '../../shared/core/row.ts';
import { TimeZone } from '../../shared/core/values/time-zone.ts';
import type { Reader } from '../../shared/engine/route/reader.ts';
import { GENERIC_TABLE } from '../../shared/engine/steps/create-step.ts';
import { createSqlStep } from '../../shared/engine/steps/sql-step.ts';
import type { Step } from '../../shared/engine/steps/step.ts';
import { encodeUms } from '../../shared/formats/ums/encode.ts';
import { udfsNamedIn } from '../../shared/spec/udf.ts';
import { SqlError } from '../../shared/sql/errors.ts';
import type { FunctionDefinition } from '../../shared/sql/functions/definition.ts';
import { functionsWith } from '../../shared/sql/udfs/functions.ts';
import { EXIT, UsageError } from '../errors.ts';
import { type FileTable, readTables } from '../input/file-tables.ts';
import type { ValuesOption } from '../input/variables.ts';
import { withRegistries } from '../local/local-registries.ts';
import { LocalSecrets } from '../local/local-secrets.ts';
import { formatTable } from '../output/table.ts';
import { printable } from '../output/text.ts';

type Functions = ReadonlyMap<string, FunctionDefinition>;

interface SqlCommandOptions extends ValuesOption {
  readonly input: string;
  readonly timeZone?: string;
  readonly manifest?: string;
  readonly json?: boolean;
}

export async function sqlCommand(query: string, options: SqlCommandOptions): Promise<number> {
  const givenZone = TimeZone.named(options.timeZone ?? 'UTC');
  if (!givenZone)
    throw new UsageError(`"${options.timeZone}" is not a time zone. Use one such as Europe/Oslo or +08:00.`);
  let status: number = EXIT.delivered;
  const reject = (place: string, { message, detail }: RowError): void => {
    console.error(`${options.input}:${place}: ${printable(`${message} ${detail ?? ''}`.trim())}`);
    status = EXIT.undelivered;
  };

  const { functions, sources, passwords } = await declaredFor(query, options);
  const tables = await withRegistries({ passwords }, (ports) =>
    readTables(options.input, sources, givenZone, reject, ports),
  );
  if (tables.length === 0) {
    const advice = options.manifest
      ? ''
      : ' For a format other than UMS, give --manifest a file that has its source.';
    throw new UsageError(`${options.input} holds no readable data message.${advice}`);
  }
  try {
    const { step, table } = await chooseTable(query, tables, functions);
    for (const warning of step.warnings) console.error(`Warning: in a Flow: ${warning}`);
    for (const [place, error] of table.faults) reject(place, error);
    const bound = await step.bind(table.columns, { allowAbsentColumns: false });
    const rows = await bound.run(table.rows, {
      nowMs: Date.now(),
      reject(origin, error) {
        for (const source of sourcesOf(origin)) reject(at(table.places, source), error);
      },
    });
    const message = encodeUms(
      table.namespace,
      bound.columns,
      rows.map(({ values }) => values),
    );
    const headings = bound.columns.map(({ name }) => name);
    console.log(
      options.json
        ? JSON.stringify(message)
        : formatTable(
            headings,
            message.payload.map(({ tuple }) => tuple),
          ),
    );
    return status;
  } catch (error) {
    if (error instanceof Overload && error.detail) console.error(printable(error.detail));
    throw error instanceof SqlError ? new UsageError(withCaret(query, error)) : error;
  }
}

/** A message may not name its table, so of the manifest's sources only those that the query names count, if any. */
async function declaredFor(
  query: string,
  options: SqlCommandOptions,
): Promise<{ functions: Functions; sources: readonly Reader[]; passwords?: ReadonlyMap<string, string> }> {
  if (!options.manifest)
    return { functions: await functionsWith([], query, new LocalSecrets()), sources: [] };
  const { readManifest } = await import('../input/manifest-file.ts');
  const { sourceReaders } = await import('../input/manifest-sources.ts');
  const { manifest, passwords } = await readManifest(options.manifest, options);
  const functions = await functionsWith(udfsNamedIn([query], manifest.udfs), query, new LocalSecrets());
  const all = sourceReaders(manifest, options.timeZone);
  const named: Reader[] = [];
  for (const reader of all) {
    const settings = { tableNames: [reader.source.table], timeZone: reader.time.timeZone, functions };
    if (await createSqlStep(query, settings).catch(() => undefined)) named.push(reader);
  }
  return { functions, sources: named.length > 0 ? named : all, passwords };
}

/** A file may hold several tables, and the query names the one that it reads. */
async function chooseTable(
  query: string,
  tables: readonly FileTable[],
  functions: Functions,
): Promise<{ step: Step; table: FileTable }> {
  const stepOn = (tableNames: readonly string[], timeZone = TimeZone.UTC): Promise<Step> =>
    createSqlStep(query, { tableNames, timeZone, functions });
  const generic = tables.length === 1 ? [GENERIC_TABLE] : [];
  await stepOn([...tables.map(({ name }) => name), ...generic]);
  for (const table of tables) {
    const step = await stepOn([table.name, ...generic], table.timeZone).catch(() => undefined);
    if (step) return { step, table };
  }
  throw new UsageError('A query reads one table, as it does in a Flow. A lookup step brings in another.');
}

function withCaret(query: string, { message, position }: SqlError): string {
  const line = [...(query.split('\n')[position.line - 1] ?? '').replace(/\s/g, ' ')];
  const start = Math.max(position.column - 61, 0);
  return `${message}\n  ${printable(line.slice(start, start + 100).join(''))}\n  ${' '.repeat(position.column - 1 - start)}^`;
}
