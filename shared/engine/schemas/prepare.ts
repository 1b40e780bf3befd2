import pLimit from 'p-limit';
import { Outage, Postponed } from '../../core/errors.ts';
import type { KafkaRecord } from '../../core/record.ts';
import type { Schemas } from '../../formats/message.ts';
import { frameIn, type Part } from '../../formats/schemas/frame.ts';
import type { Instance } from '../../spec/instance.ts';
import { SCHEMA_UNAVAILABLE, SchemaFinder, type SchemaPorts } from './schema-finder.ts';

/** A registry as some sources of one project read with it. */
export interface RegistryUse {
  /** Equal for uses that see a record alike. */
  readonly key: string;
  readonly project: string;
  readonly instance: Instance;
  readonly parts: readonly Part[];
}

interface Wanted {
  readonly id: string;
  readonly fingerprint: string | undefined;
  records: number;
}

const PARALLEL_REQUESTS = 4;
/** Corrupt messages can each name an id of their own. */
const MAX_SCHEMAS = 1000;
const TOO_MANY = new Postponed(
  new Outage(
    SCHEMA_UNAVAILABLE,
    `The batch names over ${MAX_SCHEMAS} schemas, and the rarest of them have to wait.`,
  ),
);

export function registryUse(project: string, instance: Instance, readsKeys: boolean): RegistryUse {
  const parts: Part[] = readsKeys ? ['value', 'key'] : ['value'];
  return { key: JSON.stringify([project, instance, parts]), project, instance, parts };
}

/** Finds the schemas that these records name, so that they can be decoded without waiting. It does not throw. */
export async function prepareSchemas(
  records: readonly KafkaRecord[],
  { project, instance, parts }: RegistryUse,
  ports: SchemaPorts,
): Promise<Schemas> {
  const nameOf = (record: KafkaRecord, part: Part, id: string): string => record.schemas?.[part] ?? id;
  const wanted = new Map<string, Wanted>();
  for (const record of records)
    for (const part of parts) {
      const id = frameIn(record, part)?.id;
      if (id === undefined) continue;
      const name = nameOf(record, part, id);
      const own = wanted.get(name);
      if (own) own.records++;
      else wanted.set(name, { id, fingerprint: record.schemas?.[part], records: 1 });
    }
  const finder = new SchemaFinder(project, instance, ports);
  const commonest = [...wanted]
    .sort(([, left], [, right]) => right.records - left.records)
    .slice(0, MAX_SCHEMAS);
  const found = new Map(
    await pLimit(PARALLEL_REQUESTS).map(
      commonest,
      async ([name, { id, fingerprint }]) => [name, await finder.find(id, fingerprint)] as const,
    ),
  );
  return (record, part, id) =>
    parts.includes(part) ? (found.get(nameOf(record, part, id)) ?? TOO_MANY) : undefined;
}
