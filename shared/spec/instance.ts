import * as z from 'zod';
import { ConfigurationError } from '../core/errors.ts';
import { suggestion } from '../core/suggest.ts';
import { nameSchema, settings } from './fields.ts';

/** The `url` of the local runtime's own Postgres. */
export const EMBEDDED_URL = 'embedded';

export const instanceSchema = settings({
  system: z.string().min(1).toLowerCase().describe('The kind of store, and part 1 of its namespaces.'),
  name: nameSchema.describe('Part 2 of its namespaces.'),
  url: z.string().trim().min(1).describe('Where it listens. A namespace supplies the database or topic.'),
  password: z
    .strictObject({ secret: nameSchema }, 'Name a secret instead of giving the password: { secret: NAME }.')
    .optional()
    .describe('The secret that holds the password.'),
  certificateAuthority: z.string().optional().describe('PEM text of a private CA to trust for TLS.'),
});

export type Instance = z.output<typeof instanceSchema>;

export function findInstance(
  instances: readonly Instance[],
  wanted: { readonly system: string; readonly instance: string },
): Instance | undefined {
  return instances.find(
    ({ system, name }) =>
      system === wanted.system.toLowerCase() && name.toLowerCase() === wanted.instance.toLowerCase(),
  );
}

export function requireInstance(
  instances: readonly Instance[],
  wanted: Parameters<typeof findInstance>[1],
): Instance {
  const instance = findInstance(instances, wanted);
  if (instance) return instance;
  const names = instances.filter(({ system }) => system === wanted.system).map(({ name }) => name);
  const problem = `No ${wanted.system} instance is named "${wanted.instance}".`;
  throw new ConfigurationError(`${problem} Add it to "instances".${suggestion(wanted.instance, names)}`);
}

/** The systems whose instances hold schemas, and no rows. */
const REGISTRY_SYSTEMS = ['registry', 'glue'];

export function isRegistry({ system }: Pick<Instance, 'system'>): boolean {
  return REGISTRY_SYSTEMS.includes(system);
}

export function findRegistry(instances: readonly Instance[], name: string | undefined): Instance | undefined {
  return instances.find((own) => isRegistry(own) && own.name.toLowerCase() === name?.toLowerCase());
}

export function requireRegistry(instances: readonly Instance[], name: string): Instance {
  const instance = findRegistry(instances, name);
  if (instance) return instance;
  const names = instances.filter(isRegistry).map((own) => own.name);
  throw new ConfigurationError(
    `No schema registry is named "${name}". Add it to "instances", with system: registry or glue. On a platform, the project needs a grant of it too, such as registry.${name}.*.*.${suggestion(name, names)}`,
  );
}
