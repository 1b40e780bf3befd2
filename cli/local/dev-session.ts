import { defineFlows } from '../../shared/config/manifest.ts';
import type { KafkaRecord } from '../../shared/model/record.ts';
import type { BatchReport } from '../../shared/pipeline/run-batch.ts';
import { fileRecords } from '../input/file-records.ts';
import type { InputFile } from '../input/input-file.ts';
import type { LocalManifest } from '../input/manifest-file.ts';
import { embeddedTables } from '../output/embedded-tables.ts';
import { plural } from '../output/table.ts';
import { Tally } from '../output/tally.ts';
import { Background } from './background.ts';
import { batches } from './batches.ts';
import { KafkaFeed, requireTopic } from './kafka-feed.ts';
import type { LocalRuntime } from './runtime.ts';
import { TopicLog } from './topic-log.ts';

/** What `wormhole dev` does with its runtime: feeds it, and shows what came of that. */
export class DevSession {
  /** Rejects if a Kafka consumer stops for good. */
  readonly failure: Promise<never>;
  isAllDelivered = true;
  readonly #runtime: LocalRuntime;
  readonly #folder: string;
  readonly #log: TopicLog;
  readonly #background: Background;
  readonly #kafka: KafkaFeed | undefined;
  /** For each file, the last offset that this process has fed. */
  readonly #fedUpTo = new Map<InputFile, number>();
  #unshown: Tally | undefined;
  #lastWarning = '';

  constructor(runtime: LocalRuntime, folder: string, brokers: readonly string[] | undefined) {
    let stopped: (error: Error) => void = () => {};
    this.failure = new Promise((_, reject) => {
      stopped = reject;
    });
    // It can reject before anything waits for it.
    this.failure.catch(() => {});
    this.#runtime = runtime;
    this.#folder = folder;
    this.#background = new Background(runtime, folder);
    this.#log = new TopicLog(runtime.objects);
    this.#kafka =
      brokers && new KafkaFeed(runtime, brokers, { report: this.#note, warn: this.warn, stopped });
  }

  async apply(local: LocalManifest): Promise<void> {
    const { manifest } = local;
    if (this.#kafka) for (const definition of defineFlows(manifest)) requireTopic(definition);
    const hadPostgres = this.#runtime.embeddedPostgres !== undefined;
    const applied = await this.#runtime.apply(local);
    this.#lastWarning = '';
    console.log(
      `Project ${manifest.project}: ${plural(manifest.flows.length, 'Flow')}, with data in ${this.#folder}`,
    );
    const postgres = this.#runtime.embeddedPostgres;
    if (postgres && !hadPostgres) console.log(`Embedded Postgres: psql ${postgres.url}`);
    if (this.#kafka) console.log(`Reading from Kafka: ${(await this.#kafka.update()).join(', ')}`);
    await this.#background.apply(applied);
  }

  /** Puts a file's messages on the topic log, except those that this process has already put there. */
  async feed(file: InputFile): Promise<void> {
    for await (const batch of batches(this.#newRecords(file))) await this.#log.append(batch);
  }

  /** Runs what waits on the topic log, and shows what has happened since the last time. */
  async catchUp(): Promise<void> {
    // Without a Flow, records wait as they would in Kafka.
    if (this.#runtime.flows.length > 0) {
      await this.#log.drain(async (records) => this.#note(await this.#runtime.broadcast(records)));
    }
    await this.#show();
    await this.#background.tick();
  }

  /** Waits for the Jobs that are running. */
  async settle(): Promise<void> {
    this.isAllDelivered &&= await this.#background.idle();
  }

  /** A fault that is retried every second is told once. */
  readonly warn = (message: string): void => {
    if (message !== this.#lastWarning) console.error(message);
    this.#lastWarning = message;
  };

  async close(): Promise<void> {
    await this.#kafka?.stop();
    await this.#background.stop();
    await this.#runtime.close();
  }

  readonly #note = (report: BatchReport): void => {
    this.#unshown ??= new Tally([]);
    this.#unshown.add(report);
    this.isAllDelivered &&= this.#unshown.isAllDelivered;
    this.#lastWarning = '';
  };

  async *#newRecords(file: InputFile): AsyncIterable<KafkaRecord> {
    const fedBefore = this.#fedUpTo.get(file) ?? -1;
    for await (const { record, fileOffset } of fileRecords(
      file,
      this.#runtime.flows,
      this.#runtime.objects,
    )) {
      if (fileOffset <= fedBefore) continue;
      this.#fedUpTo.set(file, fileOffset);
      yield record;
    }
  }

  async #show(): Promise<void> {
    const tally = this.#unshown;
    this.#unshown = undefined;
    if (!tally) return;
    const { embeddedPostgres, flows } = this.#runtime;
    const active = flows.filter(({ flow }) => tally.flows.has(flow.name));
    const tables = embeddedPostgres ? await embeddedTables(embeddedPostgres.url, active) : [];
    const sections = [
      ...tables,
      tally.flows.size > 0 ? tally.table() : '',
      tally.notes(this.#folder).join('\n'),
    ];
    console.log(`\n${sections.filter(Boolean).join('\n\n')}\n`);
  }
}
