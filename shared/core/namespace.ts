/** A table's address: `system.instance.database.table.version.dbPartition.tablePartition`. */
export interface Namespace {
  readonly system: string;
  readonly instance: string;
  readonly database: string;
  readonly table: string;
  readonly version: string;
  readonly dbPartition: string;
  readonly tablePartition: string;
}

export const WILDCARD = '*';

const PARTS = [
  'system',
  'instance',
  'database',
  'table',
  'version',
  'dbPartition',
  'tablePartition',
] as const;

/** Reads four or seven parts, keeping their spelling. Gives undefined for anything else. */
export function parseNamespace(text: string): Namespace | undefined {
  const parts = text.split('.');
  if (parts.length !== 4 && parts.length !== 7) return undefined;
  const [system, instance, database, table, version, dbPartition, tablePartition] = parts;
  if (!system || !instance || !database || !table) return undefined;
  return {
    system,
    instance,
    database,
    table,
    version: version || WILDCARD,
    dbPartition: dbPartition || WILDCARD,
    tablePartition: tablePartition || WILDCARD,
  };
}

/** For text that a schema has already validated. */
export function namespaceOf(text: string): Namespace {
  const namespace = parseNamespace(text);
  if (!namespace) throw new TypeError(`"${text}" is not a namespace.`);
  return namespace;
}

export function formatNamespace(namespace: Namespace): string {
  return PARTS.map((part) => namespace[part]).join('.');
}

/** The four parts that name a table, in lower case. */
export function tableAddress({ system, instance, database, table }: Namespace): string {
  return `${system}.${instance}.${database}.${table}`.toLowerCase();
}

/** Whether a pattern covers a namespace, ignoring case. Only the pattern's `*` is a wildcard. */
export function matchesNamespace(pattern: Namespace, namespace: Namespace): boolean {
  return PARTS.every(
    (part) => pattern[part] === WILDCARD || pattern[part].toLowerCase() === namespace[part].toLowerCase(),
  );
}

export function namesOneTable({ system, instance, database, table }: Namespace): boolean {
  return ![system, instance, database, table].includes(WILDCARD);
}

/** The namespaces that both patterns cover, if there are any. */
export function commonNamespace(left: Namespace, right: Namespace): Namespace | undefined {
  const parts = PARTS.map((part) => (left[part] === WILDCARD ? right[part] : left[part]));
  const common = namespaceOf(parts.join('.'));
  return matchesNamespace(right, common) ? common : undefined;
}

/** For sorting patterns, so that the most specific comes first. */
export function bySpecificity(
  left: { readonly namespace: string },
  right: { readonly namespace: string },
): number {
  const wildcards = (text: string): number =>
    Object.values(namespaceOf(text)).filter((part) => part === WILDCARD).length;
  return wildcards(left.namespace) - wildcards(right.namespace);
}

/** What follows the last dot, in lower case: a table's name without its schema or database. */
export function lastName(path: string): string {
  return path.slice(path.lastIndexOf('.') + 1).toLowerCase();
}
