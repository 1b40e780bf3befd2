import { groupBy } from '../../core/collections.ts';
import { ConfigurationError } from '../../core/errors.ts';
import { formatNamespace, matchesNamespace, namespaceOf, WILDCARD } from '../../core/namespace.ts';
import { isPattern, matchesPattern } from '../../core/pattern.ts';
import { DEFAULT_PROTOCOL } from '../../core/protocol.ts';
import { suggestion } from '../../core/suggest.ts';
import { type FlowDefinition, isMirror, sourcesWithOrigin } from '../../spec/flow.ts';
import { requireInstance } from '../../spec/instance.ts';
import { listsTable } from '../../spec/mirror.ts';
import { type Source, topicOf } from '../../spec/source.ts';
import type { Connections } from '../../stores/connections.ts';
import type { OriginDatabase, OriginName } from '../../stores/origin.ts';
import { TableClaim } from '../claims.ts';
import { placeOf } from '../mirror/tables.ts';
import { namedInputs } from '../views/inputs.ts';

/** One of an origin's tables, and what it is to a Flow. */
export interface ScanTable {
  /** The source's `origin`, which names the instance and the database. */
  readonly origin: string;
  readonly name: OriginName;
  /** The namespace that its rows have in the stream. */
  readonly namespace: string;
  /** Its name among a mirror's tables or a view's inputs. */
  readonly table?: string;
}

interface OriginPorts {
  readonly connections: Connections;
}

type Listed = Awaited<ReturnType<OriginDatabase['tables']>>;

/** @throws Outage */
export function useOrigin<Result>(
  { instances }: FlowDefinition,
  origin: string,
  { connections }: OriginPorts,
  work: (database: OriginDatabase) => Promise<Result>,
): Promise<Result> {
  const namespace = namespaceOf(origin);
  return connections.use(requireInstance(instances, namespace), namespace.database, (store) => {
    if (!store.origin) throw new ConfigurationError(`A ${namespace.system} instance cannot be an origin.`);
    return work(store.origin);
  });
}

/** From the database down to the table, as a change's message has it. */
export function pathOf({ origin, name }: Pick<ScanTable, 'origin' | 'name'>): string[] {
  return [namespaceOf(origin).database, ...(name.schema ? [name.schema] : []), name.table];
}

/** The tables whose rows the Flow would take. @throws if a table that is named is not there. */
export async function scanTablesOf(definition: FlowDefinition, ports: OriginPorts): Promise<ScanTable[]> {
  const sources = sourcesWithOrigin(definition);
  const tables: ScanTable[] = [];
  for (const source of sources) {
    const listed = await useOrigin(definition, source.origin, ports, (database) => database.tables());
    for (const name of namesFor(source, listed)) {
      const own = placed(definition, source, name);
      const owner =
        own &&
        sources.find(({ namespace }) => matchesNamespace(namespaceOf(namespace), namespaceOf(own.namespace)));
      if (own && owner === source) tables.push(own);
    }
  }
  if (isMirror(definition.flow)) requireNoNamesakes(definition, tables);
  return tables;
}

function namesFor(
  source: Source & { readonly origin: string },
  { names, usualSchema }: Listed,
): OriginName[] {
  const { origin } = source;
  const [named, claim] = [namespaceOf(origin).table, new TableClaim(source)];
  const [topicSchema, topicTable = WILDCARD] = lastTwo(topicOf(source));
  const hints = [lastTwo(source.table)[0], topicSchema];
  const hinted = hints.find((hint) => names.some(({ schema }) => isSame(schema, hint)));
  const schema = source.originSchema ?? hinted;
  const inSchema = names.filter((name) => !schema || !name.schema || isSame(name.schema, schema));
  const isClaimed = (name: OriginName): boolean =>
    claim.matches(pathOf({ origin, name }).map((part) => part.toLowerCase())) &&
    (!isPattern(topicTable) || matchesPattern(topicTable, name.table));
  const found = inSchema.filter((name) => (named === WILDCARD ? isClaimed(name) : isSame(name.table, named)));
  const wanted = named === WILDCARD ? claim.table : named;
  if (wanted === undefined) return found;
  const usual = found.filter((name) => schema || !name.schema || name.schema === usualSchema);
  const only = usual.find(({ table }) => table === wanted) ?? usual[0];
  if (only) return [only];
  const hint = found[0]
    ? ` Schema "${found[0].schema}" has one, so set the source's originSchema.`
    : suggestion(
        wanted,
        inSchema.map(({ table }) => table),
      ) || ' Check the source\'s "origin".';
  throw new ConfigurationError(
    `The origin ${origin} has no table "${wanted}"${schema ? ` in schema "${schema}"` : ''}.${hint}`,
  );
}

/** Kafka Connect ends a topic's name with a schema and a table. */
function lastTwo(name = ''): (string | undefined)[] {
  const parts = name.split('.');
  return parts.length > 1 ? parts.slice(-2) : [];
}

function isSame(left: string | undefined, right: string | undefined): boolean {
  return left !== undefined && left.toLowerCase() === right?.toLowerCase();
}

/** Undefined for a table that a mirror leaves out. */
function placed(
  definition: FlowDefinition,
  source: Source & { readonly origin: string },
  name: OriginName,
): ScanTable | undefined {
  const { origin } = source;
  const path = pathOf({ origin, name }).map((part) => part.toLowerCase());
  const address = new TableClaim(source).addressOf({ protocol: DEFAULT_PROTOCOL, origin: path });
  const own = { origin, name, namespace: formatNamespace(address.namespace) };
  if (definition.flow.view)
    return {
      ...own,
      table: namedInputs(definition).find((input) => input.source === source.namespace)?.name,
    };
  if (!isMirror(definition.flow)) return own;
  const place = placeOf(definition, { address, record: { topic: path.join('.') } });
  return typeof place === 'object' ? { ...own, table: place.table } : undefined;
}

function requireNoNamesakes({ flow }: FlowDefinition, tables: readonly ScanTable[]): void {
  for (const [table = '', alike] of groupBy(tables, (own) => own.table)) {
    if (alike.length === 1 || listsTable(flow.tables?.merge, table)) continue;
    throw new ConfigurationError(
      `${alike.map((own) => pathOf(own).join('.')).join(' and ')} would share the table "${table}". Set the source's originSchema, or list one of them in tables.rename or tables.exclude.`,
    );
  }
}
