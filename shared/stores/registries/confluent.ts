import * as z from 'zod';
import { Misfit, Outage } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';
import type { RegisteredSchema } from '../../formats/schemas/codec.ts';
import type { Frame } from '../../formats/schemas/frame.ts';
import type { Instance } from '../../spec/instance.ts';
import type { SchemaRegistry } from '../connector.ts';
import type { Endpoint } from '../network/endpoint-url.ts';
import { HttpClient, type HttpReply, Password } from '../network/http-client.ts';
import { TIMEOUT_MS } from './as-store.ts';

const MEDIA_TYPE = 'application/vnd.schemaregistry.v1+json';
const MAX_REFERENCES = 500;

const answerSchema = z.object({
  schema: z.string(),
  schemaType: z.string().nullish(),
  references: z.array(z.object({ name: z.string(), subject: z.string(), version: z.number() })).nullish(),
});
type Answer = z.output<typeof answerSchema>;

/** Confluent's REST API, which Apicurio, Redpanda and Karapace have too. */
export class ConfluentRegistry implements SchemaRegistry {
  readonly #name: string;
  readonly #endpoint: Endpoint;
  readonly #password: Password;
  readonly #client: HttpClient;

  constructor(instance: Instance, endpoint: Endpoint, secrets: Secrets) {
    this.#name = `registry.${instance.name}`;
    this.#endpoint = endpoint;
    this.#password = new Password(instance, secrets);
    this.#client = new HttpClient({
      title: this.#name,
      url: endpoint.url,
      certificateAuthority: instance.certificateAuthority,
      maxConnections: 4,
      timeoutMs: TIMEOUT_MS,
      maxReplyBytes: 10_000_000,
    });
  }

  async schema(id: string): Promise<RegisteredSchema | undefined> {
    const answer = await this.#get(`/schemas/${/^\d+$/.test(id) ? 'ids' : 'guids'}/${id}`);
    if (!answer) return undefined;
    const references: { name: string; text: string }[] = [];
    await this.#addReferences(answer, references, new Set());
    return { type: answer.schemaType ?? typeOf(answer.schema), text: answer.schema, references };
  }

  async register(topic: string, text: string): Promise<Pick<Frame, 'id' | 'style'>> {
    const subject = `${topic}-value`;
    const reply = await this.#send('POST', `/subjects/${encodeURIComponent(subject)}/versions`, {
      schema: text,
    });
    if (reply.status === 409 || reply.status === 422)
      throw new Misfit(
        'SCHEMA_REFUSED',
        `${this.#name} refuses the Flow's columns as a new version of "${subject}". Cast them to their earlier types in a SQL step, or relax the subject's compatibility.`,
        { detail: String(reply.body).slice(0, 2000) },
      );
    return { id: String(this.#parse(reply, z.object({ id: z.int() })).id), style: 'confluent' };
  }

  async ping(): Promise<void> {
    this.#parse(await this.#send('GET', '/subjects?limit=1'), z.array(z.string()));
  }

  async close(): Promise<void> {
    this.#client.close();
  }

  async #addReferences(
    answer: Answer,
    found: { name: string; text: string }[],
    seen: Set<string>,
  ): Promise<void> {
    for (const { name, subject, version } of answer.references ?? []) {
      if (seen.has(name)) continue;
      if (seen.add(name).size > MAX_REFERENCES)
        throw new Outage('BAD_SCHEMA', `A schema in ${this.#name} has over ${MAX_REFERENCES} references.`);
      const own = await this.#get(
        `/subjects/${encodeURIComponent(subject)}/versions/${version}?deleted=true`,
      );
      if (!own)
        throw new Outage(
          'NOT_FOUND',
          `${this.#name} lacks version ${version} of "${subject}", which a schema refers to. Register it.`,
        );
      await this.#addReferences(own, found, seen);
      found.push({ name, text: own.schema });
    }
  }

  async #get(path: string): Promise<Answer | undefined> {
    const reply = await this.#send('GET', path);
    return reply.status === 404 ? undefined : this.#parse(reply, answerSchema);
  }

  async #send(method: string, path: string, body?: object): Promise<HttpReply> {
    const { url, user } = this.#endpoint;
    const reply = await this.#client.send({
      method,
      path: url.pathname.replace(/\/+$/, '') + path,
      headers: {
        accept: `${MEDIA_TYPE}, application/json`,
        ...(body && { 'content-type': MEDIA_TYPE }),
        ...(await this.#password.headerFor(user)),
      },
      body: body && JSON.stringify(body),
    });
    if (reply.status !== 401 && reply.status !== 403) return reply;
    this.#password.forget();
    throw new Outage(
      'AUTH_FAILED',
      `${this.#name} refused the request (${reply.status}). Check the user in its URL, its password and that user's rights.`,
      { storeDown: reply.status === 401 },
    );
  }

  #parse<Shape extends z.ZodType>({ status, body }: HttpReply, shape: Shape): z.output<Shape> {
    const detail = String(body).slice(0, 2000);
    if (status >= 500 || status === 429)
      throw new Outage('UNAVAILABLE', `${this.#name} answered with status ${status}.`, {
        transient: true,
        storeDown: true,
        detail,
      });
    try {
      if (status === 200) return shape.parse(JSON.parse(String(body)));
    } catch {
      // The outage below says it.
    }
    throw new Outage(
      'BAD_REPLY',
      `${this.#name} did not answer as a schema registry (status ${status}). Check its URL. Apicurio's ends in /apis/ccompat/v7.`,
      { storeDown: true, detail },
    );
  }
}

/** Confluent leaves out the type for Avro, but older Apicurio does so for every type. */
function typeOf(text: string): string {
  if (!/^\s*[{["]/.test(text)) return 'PROTOBUF';
  return /"type"\s*:\s*"object"|"\$schema"\s*:/.test(text) && !/"type"\s*:\s*"record"/.test(text)
    ? 'JSON'
    : 'AVRO';
}
