import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../core/collections.ts';
import { asOutage, Outage, Postponed } from '../../core/errors.ts';
import type { Clock } from '../../core/ports.ts';
import type { FoundSchema } from '../../formats/message.ts';
import type { RegisteredSchema } from '../../formats/schemas/codec.ts';
import { compileSchema } from '../../formats/schemas/compile.ts';
import type { Instance } from '../../spec/instance.ts';
import { fingerprintOf, KeptSchemas } from '../../storage/kept-schemas.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import type { Connections } from '../../stores/connections.ts';

export interface SchemaPorts {
  readonly connections: Connections;
  readonly clock: Clock;
  /** Where schemas are kept. Without it, only the registry is asked. */
  readonly objects?: ObjectStore;
  /** For a preview, which writes nothing. */
  readonly isReadOnly?: boolean;
}

export const SCHEMA_UNAVAILABLE = 'SCHEMA_UNAVAILABLE';

/** A registry that has been emptied gives its ids out again, so an answer is not believed for ever. */
const FRESH_MS = 300_000;

interface Cached extends FoundSchema {
  readonly schema: RegisteredSchema;
  readonly askedMs: number;
  isKept: boolean;
}

/** It lives as long as the connections do. */
const caches = new WeakMap<Connections, LRUCache<string, Cached>>();

/** Finds the schemas of one project's messages: in memory, in their registry, or else beside the backup. */
export class SchemaFinder {
  readonly #instance: Instance;
  readonly #ports: SchemaPorts;
  readonly #kept: KeptSchemas<RegisteredSchema> | undefined;
  readonly #cache: LRUCache<string, Cached>;
  readonly #scope: string;

  constructor(project: string, instance: Instance, ports: SchemaPorts) {
    this.#instance = instance;
    this.#ports = ports;
    this.#kept = ports.objects && new KeptSchemas(ports.objects, project);
    this.#cache = getOrCreate(caches, ports.connections, () => new LRUCache<string, Cached>({ max: 2000 }));
    this.#scope = `${project} ${instance.url}`;
  }

  /** A stored record has the `fingerprint` of the schema that its id stood for then. */
  async find(id: string, fingerprint: string | undefined): Promise<FoundSchema | Postponed> {
    try {
      return (fingerprint && (await this.#byFingerprint(fingerprint))) || (await this.#byId(id));
    } catch (error) {
      const { code, message, storeDown, detail } = asOutage(error);
      return new Postponed(
        new Outage(SCHEMA_UNAVAILABLE, `The message's schema cannot be had. ${message}`, {
          storeDown,
          detail,
        }),
        code === SCHEMA_UNAVAILABLE,
      );
    }
  }

  async #byFingerprint(fingerprint: string): Promise<Cached | undefined> {
    const cached = this.#cache.get(`${this.#scope} ${fingerprint}`);
    const schema = cached ? undefined : await this.#kept?.byFingerprint(fingerprint);
    return schema ? this.#remember(fingerprint, schema, true) : cached;
  }

  async #byId(id: string): Promise<Cached> {
    const cached = this.#cache.get(`${this.#scope} ${id}`);
    const isFresh = cached && this.#ports.clock.now() - cached.askedMs < FRESH_MS;
    const found = isFresh ? cached : await this.#ask(id, cached);
    if (!found.isKept && this.#kept && !this.#ports.isReadOnly) {
      await this.#kept.keep(found.schema, this.#instance.url, id);
      found.isKept = true;
    }
    return found;
  }

  async #ask(id: string, earlier: Cached | undefined): Promise<Cached> {
    const { system, name, url } = this.#instance;
    const answer = await this.#ports.connections
      .use(this.#instance, '', async ({ registry }) => registry?.schema(id))
      .catch(asOutage);
    if (answer && !(answer instanceof Outage)) return this.#remember(id, answer, false, earlier);
    const kept = earlier?.schema ?? (await this.#kept?.byId(url, id));
    if (kept) return this.#remember(id, kept, !earlier, earlier);
    const advice = "Check that it is the producer's registry, or restore the schema there.";
    throw answer ?? new Outage(SCHEMA_UNAVAILABLE, `${system}.${name} does not know the id ${id}. ${advice}`);
  }

  async #remember(
    name: string,
    schema: RegisteredSchema,
    isKept: boolean,
    earlier?: Cached,
  ): Promise<Cached> {
    const [fingerprint, askedMs] = [fingerprintOf(schema), this.#ports.clock.now()];
    const cached =
      earlier?.fingerprint === fingerprint
        ? { ...earlier, askedMs }
        : { schema, fingerprint, askedMs, isKept, codec: await compileSchema(schema) };
    this.#cache.set(`${this.#scope} ${name}`, cached);
    return cached;
  }
}
