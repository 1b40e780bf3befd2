import type { KafkaRecord } from '../../shared/model/record.ts';
import type { ObjectStore } from '../../shared/storage/object-store.ts';
import { requireFormat } from '../../shared/storage/stored-format.ts';
import { restoreRecord, storeRecord } from '../../shared/storage/stored-record.ts';

const FORMAT = 1;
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
    const body = JSON.stringify({ format: FORMAT, records: records.map(storeRecord) });
    await this.#objects.put(
      `${PREFIX}${String(this.#lastSequence).padStart(12, '0')}.json`,
      Buffer.from(body),
    );
  }

  /** Gives each waiting batch to the handler in order. One that it rejects stays first in the log. */
  async drain(handle: (records: KafkaRecord[]) => Promise<void>): Promise<void> {
    for await (const { key } of this.#objects.list(PREFIX)) {
      const { format, records } = JSON.parse(String(await this.#objects.get(key)));
      requireFormat(format, FORMAT, key);
      await handle(records.map(restoreRecord));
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
