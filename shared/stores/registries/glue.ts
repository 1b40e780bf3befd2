import {
  CreateSchemaCommand,
  GetRegistryCommand,
  GetSchemaByDefinitionCommand,
  GetSchemaVersionCommand,
  GlueClient,
  GlueServiceException,
  RegisterSchemaVersionCommand,
} from '@aws-sdk/client-glue';
import { Misfit, messageOf, Outage } from '../../core/errors.ts';
import type { RegisteredSchema } from '../../formats/schemas/codec.ts';
import type { Frame } from '../../formats/schemas/frame.ts';
import type { Instance } from '../../spec/instance.ts';
import type { SchemaRegistry } from '../connector.ts';
import { networkOutage } from '../network/http-client.ts';
import type { GlueAddress } from './addresses.ts';
import { TIMEOUT_MS } from './as-store.ts';

interface Version {
  readonly SchemaVersionId?: string;
  readonly Status?: string;
}

export class GlueRegistry implements SchemaRegistry {
  readonly #name: string;
  readonly #registryName: string;
  readonly #client: GlueClient;

  constructor(instance: Instance, { endpoint, region, registryName }: GlueAddress) {
    this.#name = `glue.${instance.name}`;
    this.#registryName = registryName;
    this.#client = new GlueClient({ endpoint, region, useFipsEndpoint: false, useDualstackEndpoint: false });
  }

  async schema(id: string): Promise<RegisteredSchema | undefined> {
    // Only Confluent's serializers write a number.
    if (/^\d+$/.test(id)) return undefined;
    const version = await this.#ask((options) =>
      this.#client.send(new GetSchemaVersionCommand({ SchemaVersionId: id }), options),
    );
    return (
      version && { type: version.DataFormat ?? 'AVRO', text: version.SchemaDefinition ?? '', references: [] }
    );
  }

  async register(topic: string, text: string): Promise<Pick<Frame, 'id' | 'style'>> {
    const version = {
      SchemaId: { RegistryName: this.#registryName, SchemaName: topic },
      SchemaDefinition: text,
    };
    const { SchemaVersionId: id, Status: status }: Version =
      (await this.#ask((options) => this.#client.send(new GetSchemaByDefinitionCommand(version), options))) ??
      (await this.#ask((options) => this.#client.send(new RegisterSchemaVersionCommand(version), options))) ??
      (await this.#create(topic, text));
    if (status === 'PENDING')
      throw new Outage('SCHEMA_PENDING', `${this.#name} is still checking a new version of "${topic}".`, {
        transient: true,
      });
    if (id && status !== 'FAILURE') return { id, style: 'glue' };
    throw new Misfit(
      'SCHEMA_REFUSED',
      `${this.#name} refuses the Flow's columns as a new version of "${topic}". Cast them to their earlier types in a SQL step, or relax the schema's compatibility.`,
    );
  }

  async ping(): Promise<void> {
    const command = new GetRegistryCommand({ RegistryId: { RegistryName: this.#registryName } });
    if (!(await this.#ask((options) => this.#client.send(command, options)))) throw this.#noRegistry();
  }

  async close(): Promise<void> {
    this.#client.destroy();
  }

  async #create(topic: string, text: string): Promise<Version> {
    const command = new CreateSchemaCommand({
      RegistryId: { RegistryName: this.#registryName },
      SchemaName: topic,
      DataFormat: 'AVRO',
      Compatibility: 'BACKWARD',
      SchemaDefinition: text,
    });
    const created = await this.#ask((options) => this.#client.send(command, options));
    if (!created) throw this.#noRegistry();
    return { SchemaVersionId: created.SchemaVersionId, Status: created.SchemaVersionStatus };
  }

  #noRegistry(): Misfit {
    return new Misfit(
      'NOT_FOUND',
      `${this.#name} has no registry "${this.#registryName}". Create it, or correct the URL.`,
    );
  }

  /** Undefined if Glue has no such thing. */
  async #ask<Answer>(
    send: (options: { abortSignal: AbortSignal }) => Promise<Answer>,
  ): Promise<Answer | undefined> {
    try {
      return await send({ abortSignal: AbortSignal.timeout(TIMEOUT_MS) });
    } catch (error) {
      const kind = error instanceof Error ? error.name : '';
      if (kind === 'EntityNotFoundException') return undefined;
      const isDenied = /AccessDenied|Credentials/.test(kind);
      const fix = isDenied ? ' Check the AWS credentials, and stores.glue in the deployment.' : '';
      throw (
        networkOutage(this.#name, error) ??
        new Outage(isDenied ? 'AUTH_FAILED' : 'UNAVAILABLE', `${this.#name} failed with ${kind}.${fix}`, {
          storeDown: !(error instanceof GlueServiceException),
          // Another writer has just created the schema.
          transient: kind === 'AlreadyExistsException',
          detail: messageOf(error),
        })
      );
    }
  }
}
