import { resolve } from 'node:path';
import pLimit from 'p-limit';
import { ControlPlane } from '../../shared/control/control-plane.ts';
import { SHARED } from '../../shared/control/kinds.ts';
import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { manifestOf, runningDefinitions } from '../../shared/control/project-manifest.ts';
import { at } from '../../shared/core/collections.ts';
import { messageOf } from '../../shared/core/errors.ts';
import type { KafkaRecord } from '../../shared/core/record.ts';
import { sinkOfTable } from '../../shared/engine/mirror/tables.ts';
import type { BatchReport } from '../../shared/engine/run-batch.ts';
import { readTableActivities } from '../../shared/runners/monitoring/activity.ts';
import type { PastedMessage } from '../../shared/runners/preview/messages.ts';
import { outcomesIn } from '../../shared/runners/stream/sent.ts';
import {
  type AnyDefinition,
  flowNames,
  isBackup,
  isMirror,
  isView,
  streamsHearing,
} from '../../shared/spec/flow.ts';
import { EMBEDDED_URL } from '../../shared/spec/instance.ts';
import type { KafkaAddress } from '../../shared/stores/kafka/address.ts';
import { fileRecords } from '../input/file-records.ts';
import type { InputFile } from '../input/input-file.ts';
import type { LocalManifest } from '../input/manifest-file.ts';
import { warn } from '../output/print.ts';
import { formatExcerpt } from '../output/table.ts';
import { Tally } from '../output/tally.ts';
import { plural } from '../output/text.ts';
import { Background } from './background.ts';
import { batches } from './batches.ts';
import { type Fed, fedByDeadProcesses, noteFed } from './dead-processes.ts';
import { type EmbeddedTable, embeddedTables } from './embedded-tables.ts';
import { KafkaFeed, requireTopic } from './kafka-feed.ts';
import { applyLocally } from './local-apply.ts';
import type { LocalRuntime } from './runtime.ts';
import { drainSentTopics, sendToTopic } from './sent-topics.ts';
import { TopicLog } from './topic-log.ts';
import { viewNotes } from './view-notes.ts';

/** A local batch has no time limit, but all the Streams share one process and a tick waits for it. */
const MIN_OVERLAP_MS = 2000;
const MAX_SHOWN_TABLES = 20;

/** What `wormhole dev` does with its runtime: feeds it, and shows what came of that. */
export class DevSession {
  readonly control: ControlPlane;
  /** One thing at a time, so that a saved manifest applies between batches. */
  readonly inTurn = pLimit(1);
  isAllDelivered = true;
  readonly #following = pLimit(1);
  readonly #announced = new Map<string, string>();
  readonly #runtime: LocalRuntime;
  readonly #folder: string;
  readonly #log: TopicLog;
  readonly #background: Background;
  readonly #kafka: KafkaFeed | undefined;
  /** For each file, the last offset that this process has fed, or one before it that died. */
  #fedUpTo: Fed = {};
  #unshown: Tally | undefined;
  #lastWarning = '';

  constructor(runtime: LocalRuntime, folder: string, cluster: KafkaAddress | undefined) {
    this.#runtime = runtime;
    this.#folder = folder;
    this.#background = new Background(runtime, folder);
    this.#kafka = cluster && new KafkaFeed(runtime, cluster, { report: this.#note, warn: this.warn });
    this.control = new ControlPlane({
      ...runtime.ports,
      launcher: this.#background,
      scheduler: this.#background.scheduler,
      series: runtime.metrics,
      connect: runtime.connect,
      minOverlapMs: MIN_OVERLAP_MS,
      writeSecret: (name, password) => runtime.secrets.write(name, password),
      listTopics: this.#kafka?.topics,
      send: async (topic, messages) => {
        const { reports } = await this.send(topic, messages);
        return reports.length > 0 ? outcomesIn(reports) : {};
      },
      onPublished: () => this.#followFlows(),
    });
    this.#log = new TopicLog(runtime.objects);
  }

  /** Takes up the projects of earlier runs, the manifest if there is one, and the files. */
  async start(
    local: LocalManifest | undefined,
    files: readonly InputFile[] = [],
    asNew = false,
  ): Promise<void> {
    // A history has to find the files in the backup, and `catchUp` puts them there.
    if (files.length > 0) this.#background.holdRuns();
    if (local) await this.apply(local);
    await this.control.publishAfresh();
    await this.#followFlows();
    this.#fedUpTo = await fedByDeadProcesses(this.#folder);
    for (const file of files) await this.feed(file, asNew);
  }

  async apply(local: LocalManifest): Promise<void> {
    const { manifest } = local;
    if (this.#kafka) for (const definition of defineFlows(manifest)) requireTopic(definition);
    await this.#runtime.prepare(local);
    const warnings = await applyLocally(this.control, manifest);
    // The others have been shown with their lines.
    warn(warnings.filter(({ kind, path }) => kind === 'flow' && path[0] === 'source'));
    this.#lastWarning = '';
    console.log(
      `Project ${manifest.project}: ${plural(manifest.flows.length, 'Flow')}, with data in ${this.#folder}`,
    );
  }

  /** Runs the messages, and gives the Streams that read them with what came of that. With none, they wait for a Flow. */
  send(
    topic: string,
    messages: readonly PastedMessage[],
  ): Promise<{ streams: string[]; reports: BatchReport[] }> {
    return this.inTurn(async () => {
      const reports: BatchReport[] = [];
      const warn = (error: unknown): void => this.warn(messageOf(error));
      // What was waiting goes first, so that the reports are of these messages alone.
      await this.#drain().catch(warn);
      await sendToTopic(this.#runtime, topic, messages);
      await drainSentTopics(this.#runtime, (report) => {
        reports.push(report);
        this.#note(report);
      }).catch(warn);
      return { streams: streamsHearing(this.#runtime.flows, topic), reports };
    });
  }

  /** Puts a file's messages on the topic log, except those that this process has already put there. */
  async feed(file: InputFile, asNew = false): Promise<void> {
    for await (const batch of batches(this.#newRecords(file, asNew), (record) => record))
      await this.#log.append(batch);
    await noteFed(this.#folder, this.#fedUpTo);
  }

  /** A tick, to the end of the drain that it starts. A Job may yet change its tables, so they are shown only on closing. */
  async catchUp(): Promise<void> {
    await this.#background.drained();
    await this.tick({ shows: false }).finally(() => this.#background.drained());
  }

  /** Runs what waits on the topic log, and shows what has happened since the last time. */
  async tick({ shows } = { shows: true }): Promise<void> {
    try {
      await this.#drain();
      if (shows) await this.#show();
    } finally {
      // A Stream that is held up must not hold up Jobs, or the parked rows that may free it.
      await this.#background.tick();
    }
    await this.control.upkeep();
  }

  async tablesOf(project: string): Promise<EmbeddedTable[]> {
    const { embeddedPostgres, flows } = this.#runtime;
    return embeddedPostgres
      ? embeddedTables(
          embeddedPostgres.url,
          await this.#withTables(flows.filter((own) => own.project === project)),
        )
      : [];
  }

  /** A mirror becomes the Flows of its first tables: of those in the tally, if there is one. */
  async #withTables(flows: readonly AnyDefinition[], tally?: Tally): Promise<AnyDefinition[]> {
    const expanded = flows.map(async (own) => {
      if (isBackup(own) || !isMirror(own.flow)) return [own];
      const tables = tally
        ? (tally.tables.get(own.flow.name) ?? new Map())
        : await readTableActivities(this.#runtime.ports.table, flowNames(own));
      const names: string[] = [...tables.keys()].sort().slice(0, MAX_SHOWN_TABLES);
      return names.map((table) => ({
        ...own,
        flow: { ...own.flow, sink: { ...own.flow.sink, namespace: sinkOfTable(own.flow, table) } },
      }));
    });
    return (await Promise.all(expanded)).flat();
  }

  /** Waits for the Jobs that are running, does what waited for them, and says which views are then not their query's answer. */
  async settle(): Promise<void> {
    if (!(await this.#background.idle())) this.isAllDelivered = false;
    await this.#runtime.recovery.keepViews();
    const notes = await viewNotes(this.#runtime);
    for (const note of notes) console.error(note);
    this.isAllDelivered &&= notes.length === 0;
  }

  /** A fault that is retried every second is told once. */
  readonly warn = (message: string): void => {
    if (message !== this.#lastWarning) console.error(message);
    this.#lastWarning = message;
  };

  async close(): Promise<void> {
    await this.#kafka?.stop();
    await this.#show().catch((error: unknown) => this.warn(messageOf(error)));
    await this.#background.stop();
    await this.#runtime.close();
  }

  async #drain(): Promise<void> {
    // Without a Flow, records wait as they would in Kafka.
    if (this.#runtime.flows.length === 0) return;
    await this.#log.drain(async (records) => this.#note(await (await this.#runtime.decodeForAll(records))()));
    await drainSentTopics(this.#runtime, this.#note);
  }

  /** What the reconciler does on AWS. */
  #followFlows(): Promise<void> {
    return this.#following(async () => {
      const configuration = await this.control.store.load();
      this.#runtime.flows = configuration
        .values('project', SHARED)
        .flatMap((project) => runningDefinitions(configuration, manifestOf(configuration, project)));
      if (configuration.values('instance', SHARED).some(({ url }) => url === EMBEDDED_URL))
        this.#announce('Embedded Postgres', `psql ${(await this.#runtime.startPostgres()).url}`);
      if (this.#kafka) this.#announce('Reading from Kafka', (await this.#kafka.update()).join(', '));
    });
  }

  #announce(subject: string, news: string): void {
    if (this.#announced.get(subject) !== news) console.log(`${subject}: ${news}`);
    this.#announced.set(subject, news);
  }

  readonly #note = (report: BatchReport): void => {
    this.#unshown ??= new Tally([]);
    this.#unshown.add(report);
    this.isAllDelivered &&= this.#unshown.isAllDelivered;
    this.#lastWarning = '';
  };

  async *#newRecords(file: InputFile, asNew: boolean): AsyncIterable<KafkaRecord[]> {
    const fedBefore = this.#fedUpTo[resolve(file.name)] ?? -1;
    const onRefeed = (notice: string, lastOffset: number): void => {
      // The old lines of a file that grows while it is watched are not fed again.
      if (lastOffset !== fedBefore) console.error(notice);
    };
    for await (const all of fileRecords(file, this.#runtime.flows, this.#runtime.objects, {
      asNew,
      onRefeed,
    })) {
      const unfed = all.filter(({ fileOffset }) => fileOffset > fedBefore);
      if (unfed.length > 0) this.#fedUpTo[resolve(file.name)] = at(unfed, unfed.length - 1).fileOffset;
      yield unfed.map(({ record }) => record);
    }
  }

  async #show(): Promise<void> {
    const tally = this.#unshown;
    this.#unshown = undefined;
    if (!tally) return;
    const { embeddedPostgres, flows } = this.#runtime;
    const active = flows.filter(({ flow }) => tally.flows.has(flow.name));
    const tables = embeddedPostgres
      ? await embeddedTables(embeddedPostgres.url, await this.#withTables(active, tally))
      : [];
    const views = await Promise.all(
      active.filter(isView).map(({ flow }) => viewNotes(this.#runtime, flow.name)),
    );
    const sections = [
      ...tables.map((table) => formatExcerpt(table.namespace, table)),
      tally.flows.size > 0 ? tally.table() : '',
      [...tally.notes(this.#folder), ...views.flat()].join('\n'),
    ];
    console.log(`\n${sections.filter(Boolean).join('\n\n')}\n`);
  }
}
