import type { KafkaRecord } from '../../shared/core/record.ts';
import type { ObjectStore } from '../../shared/storage/object-store.ts';
import { readRecords, writeRecords } from './record-files.ts';

const PREFIX = 'topic-log/';

/** In place of Kafka: records wait here, across restarts, until a handler has accepted them. */
export class TopicLog {
  readonly #objects: ObjectStore;
  #lastSequence: number | undefined;

  constructor(objects: ObjectStore) {
    this.#objects = objects;
  }

  async append(records: readonly KafkaRecord[]): Promise<void> {
    this.#lastSequence = (this.#lastSequence ?? (await this.#findLastSequence())) + 1;
    await writeRecords(
      this.#objects,
      `${PREFIX}${String(this.#lastSequence).padStart(12, '0')}.json`,
      records,
    );
  }

  /** Gives each waiting batch to the handler in order. One that it rejects stays first in the log. */
  async drain(handle: (records: KafkaRecord[]) => Promise<void>): Promise<void> {
    for await (const { key } of this.#objects.list(PREFIX)) {
      await handle(await readRecords(this.#objects, key));
      await this.#objects.delete(key);
    }
  }

  async #findLastSequence(): Promise<number> {
    let last = 0;
    for await (const { key } of this.#objects.list(PREFIX))
      last = Number.parseInt(key.slice(PREFIX.length), 10);
    return last;
  }
}
