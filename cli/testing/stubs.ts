import { at, groupBy } from '../../shared/core/collections.ts';
import { ConfigurationError, Outage, orRowError, RowError } from '../../shared/core/errors.ts';
import type { Secrets } from '../../shared/core/ports.ts';
import { valueText } from '../../shared/core/values/text.ts';
import type { Present, Value } from '../../shared/core/values/types.ts';
import { cellReader } from '../../shared/formats/cells.ts';
import { fieldError } from '../../shared/formats/decoded.ts';
import type { ObjectStore } from '../../shared/storage/object-store.ts';
import type { Lookup, LookupTarget } from '../../shared/stores/lookup.ts';
import { cellIn, cellTextOf, columnsOf, comparable } from './plain-rows.ts';
import type { LookupStub } from './schema.ts';

/** What stands in for the world beyond a Flow. */

/** Answers a lookup from a test's stubs. */
export function stubbedLookup(
  store: string,
  { sql, time }: LookupTarget,
  stubs: readonly LookupStub[],
): Lookup {
  return {
    async fetch({ keys, keyTypes }) {
      const stub = stubs.find(
        ({ from, query = '' }) => from.toLowerCase() === store.toLowerCase() && sql.includes(query),
      );
      if (!stub)
        throw new ConfigurationError(
          `The test has no stub for the lookup in ${store}. Add one to its "lookups".`,
        );
      const columns = columnsOf(
        stub.answers.map(({ row }) => row),
        stub.columns,
      );
      const keyText = (parts: readonly (string | null)[]): string =>
        JSON.stringify(parts.map((part, index) => comparable(part, keyTypes[index])));
      const answers = groupBy(stub.answers, ({ key = [] }) => keyText([key].flat().map(cellTextOf)));
      const valuesOf = ({ row }: LookupStub['answers'][number]): Value[] =>
        columns.map((column) => {
          const text = cellIn(row, column.name);
          const value = text === null ? null : orRowError(() => cellReader(column.type.kind)(text, time));
          if (value instanceof RowError)
            throw new ConfigurationError(`In the stub for ${store}: ${fieldError(column, value).message}`);
          return value;
        });
      const matches = keys.map(
        (key) =>
          answers.get(keyText(key.map((part, index) => valueText(part as Present, at(keyTypes, index))))) ??
          [],
      );
      return { columns, matches: matches.map((own) => own.map(valuesOf)) };
    },
  };
}

export function stubbedSecrets(secrets: Readonly<Record<string, string>>): Secrets {
  return {
    async read(name) {
      if (Object.hasOwn(secrets, name)) return secrets[name] as string;
      throw new Outage(
        'NO_SECRET',
        `The test has no value for the secret "${name}". Add one to its "secrets".`,
      );
    },
  };
}

export function memoryObjects(): ObjectStore {
  const bodies = new Map<string, Buffer>();
  return {
    put: async (key, body) => void bodies.set(key, body),
    create: async (key, body) => !bodies.has(key) && Boolean(bodies.set(key, body)),
    get: async (key) => bodies.get(key),
    delete: async (key) => void bodies.delete(key),
    async *list(prefix, startAfter = '') {
      for (const key of [...bodies.keys()].sort())
        if (key.startsWith(prefix) && key > startAfter) yield { key, bytes: bodies.get(key)?.length ?? 0 };
    },
  };
}
