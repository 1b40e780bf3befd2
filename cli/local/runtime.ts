import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { getOrCreate } from '../../shared/core/collections.ts';
import { messageOf } from '../../shared/core/errors.ts';
import { type Logger, systemClock } from '../../shared/core/ports.ts';
import type { KafkaRecord } from '../../shared/core/record.ts';
import type { BatchReport } from '../../shared/engine/run-batch.ts';
import { JobHandler } from '../../shared/runners/jobs/handler.ts';
import { Jobs } from '../../shared/runners/jobs/jobs.ts';
import { MemoryMetrics } from '../../shared/runners/monitoring/memory-metrics.ts';
import { Recovery } from '../../shared/runners/recovery/recovery.ts';
import {
  type BatchDecoder,
  createBatchDecoder,
  type StreamPorts,
} from '../../shared/runners/stream/handler.ts';
import type { AnyDefinition } from '../../shared/spec/flow.ts';
import { EMBEDDED_URL } from '../../shared/spec/instance.ts';
import type { Manifest } from '../../shared/spec/manifest.ts';
import { FlowCatalog } from '../../shared/storage/flow-catalog.ts';
import type { ObjectStore } from '../../shared/storage/object-store.ts';
import { type Connect, Connections, connectWith } from '../../shared/stores/connections.ts';
import { type Extensions, NO_EXTENSIONS } from '../../shared/stores/extensions/host.ts';
import { UsageError } from '../errors.ts';
import { folderIdentity } from '../input/folder-identity.ts';
import type { LocalManifest } from '../input/manifest-file.ts';
import { announceProcess } from './dead-processes.ts';
import type { EmbeddedPostgres } from './embedded-postgres.ts';
import { lockFolder } from './folder-lock.ts';
import { FolderObjectStore } from './folder-object-store.ts';
import { LocalLauncher } from './local-launcher.ts';
import { LocalSecrets } from './local-secrets.ts';
import { type LocalTable, startLocalTable } from './local-table.ts';

interface RuntimeOptions {
  readonly folder: string;
  /** Whether the table is kept in the folder. If not, several processes can share that folder. */
  readonly keepsTable: boolean;
  readonly postgresPort?: number;
  readonly keepsNoStatus?: boolean;
  /** The time for SQL and views, in epoch milliseconds. */
  readonly now?: number;
}

/** The commands print a report of each batch, which says what a Stream's log would. */
const SILENT: Logger = { info() {}, warn() {} };

function terminalLogger(): Logger {
  const told = new Set<string>();
  return {
    info() {},
    warn(message, fields) {
      // A command reports a run's end itself.
      if ('run' in fields) return;
      const line = `${message}: ${Object.values(fields).join(' ')}`;
      if (told.has(line)) return;
      told.add(line);
      console.error(line);
    },
  };
}

/** The real Stream handlers, in this process, on local stand-ins for DynamoDB and S3. */
export class LocalRuntime {
  readonly objects: ObjectStore;
  flows: readonly AnyDefinition[] = [];
  embeddedPostgres: EmbeddedPostgres | undefined;
  #startingPostgres: Promise<EmbeddedPostgres> | undefined;
  readonly #options: RuntimeOptions;
  readonly #table: LocalTable;
  readonly secrets: LocalSecrets;
  readonly metrics = new MemoryMetrics();
  readonly connect: Connect;
  readonly ports: StreamPorts;
  readonly recovery: Recovery;
  readonly launcher: LocalLauncher;
  readonly jobs: Jobs;
  readonly #decoders = new Map<string, BatchDecoder>();
  #extensions: Extensions = NO_EXTENSIONS;
  #withdraw: (() => Promise<void>) | undefined;
  #unlock: (() => Promise<void>) | undefined;

  private constructor(options: RuntimeOptions, table: LocalTable) {
    this.#options = options;
    this.#table = table;
    this.objects = new FolderObjectStore(options.folder);
    const extensions: Extensions = (name) => this.#extensions(name);
    this.secrets = new LocalSecrets(options.folder);
    const connect = connectWith({ secrets: this.secrets, extensions });
    this.connect = async (instance, database) =>
      connect(
        instance.url === EMBEDDED_URL ? { ...instance, url: (await this.startPostgres()).url } : instance,
        database,
      );
    this.ports = {
      table: table.table,
      objects: this.objects,
      connections: new Connections(this.connect, systemClock),
      metrics: this.metrics,
      secrets: this.secrets,
      extensions,
      clock: systemClock,
      fixedTimeMs: options.now,
      logger: terminalLogger(),
    };
    this.recovery = new Recovery(this.ports);
    this.launcher = new LocalLauncher(new JobHandler(this.ports), this.ports);
    this.jobs = new Jobs({ ...this.ports, launcher: this.launcher });
  }

  static async start(options: RuntimeOptions): Promise<LocalRuntime> {
    await mkdir(options.folder, { recursive: true }).catch((error: unknown) => {
      throw new UsageError(`Cannot use ${options.folder} as the data folder: ${messageOf(error)}`);
    });
    // Before anything opens the folder's databases, in case a later release made them.
    await folderIdentity(new FolderObjectStore(options.folder));
    const unlock = options.keepsTable ? await lockFolder(options.folder) : undefined;
    const table = await startLocalTable(options.keepsTable ? join(options.folder, 'table') : undefined);
    const runtime = new LocalRuntime(options, table);
    runtime.#unlock = unlock;
    runtime.#withdraw = await announceProcess(options.folder);
    return runtime;
  }

  get streams(): string[] {
    return [...new Set(this.flows.map(({ flow }) => flow.stream))];
  }

  /** Takes what only this machine has of a manifest: its passwords, its extensions and its embedded Postgres. */
  async prepare({ manifest, passwords, extensions, warnings }: LocalManifest): Promise<void> {
    if (manifest.instances.some(({ url }) => url === EMBEDDED_URL)) await this.startPostgres();
    for (const warning of warnings) console.error(`Warning: ${warning}`);
    this.secrets.fromManifest = passwords;
    this.#extensions = extensions;
  }

  /** For a command that has no API: runs the manifest's Flows from the next batch on. */
  async apply(local: LocalManifest): Promise<Manifest> {
    await this.prepare(local);
    this.flows = defineFlows(local.manifest);
    await new FlowCatalog(this.#table.table).publish(local.manifest.project, this.flows);
    return local.manifest;
  }

  startPostgres(): Promise<EmbeddedPostgres> {
    this.#startingPostgres ??= this.#openPostgres();
    return this.#startingPostgres;
  }

  /** Gives one Stream a batch, as its handler would. */
  async invoke(stream: string, records: readonly KafkaRecord[]): Promise<BatchReport> {
    return (await this.#decoder(stream)(records))();
  }

  /** Decodes the records for every Stream, and gives the function that delivers them. */
  async decodeForAll(records: readonly KafkaRecord[]): Promise<() => Promise<BatchReport>> {
    const deliveries: (() => Promise<BatchReport>)[] = [];
    for (const stream of this.streams) deliveries.push(await this.#decoder(stream)(records, setImmediate));
    return async () => {
      const reports: BatchReport[] = [];
      for (const deliver of deliveries) reports.push(await deliver());
      return joined(reports);
    };
  }

  async close(): Promise<void> {
    await this.ports.connections.close();
    await this.embeddedPostgres?.close();
    await this.#table.close();
    await this.#withdraw?.();
    await this.#unlock?.();
  }

  #decoder(stream: string): BatchDecoder {
    return getOrCreate(this.#decoders, stream, () =>
      createBatchDecoder(stream, { ...this.ports, logger: SILENT }, this.#options),
    );
  }

  async #openPostgres(): Promise<EmbeddedPostgres> {
    const { folder, postgresPort: port } = this.#options;
    const { startEmbeddedPostgres } = await import('./embedded-postgres.ts');
    this.#unlock ??= await lockFolder(folder);
    this.embeddedPostgres = await startEmbeddedPostgres({ path: join(folder, 'postgres'), port });
    return this.embeddedPostgres;
  }
}

/** A row is unmatched only if no Stream wanted it. */
function joined(reports: readonly BatchReport[]): BatchReport {
  const isUnmatchedEverywhere = ({ address }: { address: string }): boolean =>
    reports.every(({ unmatched }) => unmatched.some((other) => other.address === address));
  return {
    flows: reports.flatMap(({ flows }) => flows),
    signals: reports[0]?.signals ?? [],
    unmatched: reports[0]?.unmatched.filter(isUnmatchedEverywhere) ?? [],
  };
}
