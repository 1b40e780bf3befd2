import { getOrCreate, groupBy } from '../core/collections.ts';
import type { KafkaRecord } from '../core/record.ts';
import type { ObjectStore } from './object-store.ts';
import type { SetAsideRecord } from './set-aside.ts';
import { contentId, parseStored, storedJson } from './stored-format.ts';
import { TABLE_STATE_ROOT } from './table-state.ts';

/** The backup keeps the message of a discarded dead letter, so each Job would make that letter again. */

const FORMAT = 1;
/** A Job's batch spans few such stretches of a partition, and each costs it a listing. */
const OFFSETS_PER_FOLDER = 65_536;

/** Which rows were discarded under a stored name, and for what kind of fault. It holds none of their values. */
export class Discards {
  readonly #objects: ObjectStore;
  readonly #project: string;
  readonly #holder: string;

  constructor(objects: ObjectStore, project: string, holder: string) {
    this.#objects = objects;
    this.#project = project;
    this.#holder = holder;
  }

  async add(entries: readonly SetAsideRecord[]): Promise<void> {
    for (const [folder, own] of groupBy(entries, ({ record }) => this.#folderOf(record))) {
      const body = storedJson(FORMAT, { rows: own.flatMap(rowNames) });
      await this.#objects.put(`${folder}${contentId(String(body))}.json`, body);
    }
  }

  /** The same letters without the rows that were discarded. */
  async without(entries: readonly SetAsideRecord[]): Promise<SetAsideRecord[]> {
    const known = new Map<string, Promise<Set<string>>>();
    const kept: SetAsideRecord[] = [];
    for (const { record, failures } of entries) {
      const folder = this.#folderOf(record);
      const discarded = await getOrCreate(known, folder, () => this.#read(folder));
      const left = failures.flatMap((failure) => {
        const isKept = (row?: number): boolean => !discarded.has(rowName(record, failure.code, row));
        const rows = failure.rows?.filter(isKept);
        return (rows ? rows.length > 0 : isKept()) ? { ...failure, rows } : [];
      });
      if (left.length > 0) kept.push({ record, failures: left });
    }
    return kept;
  }

  async #read(folder: string): Promise<Set<string>> {
    const names = new Set<string>();
    for await (const { key } of this.#objects.list(folder))
      for (const name of parseStored<{ rows: string[] }>(await this.#objects.get(key), FORMAT, key).rows)
        names.add(name);
    return names;
  }

  #folderOf({ cluster, topic, partition, offset }: KafkaRecord): string {
    const stretch = [cluster, topic, partition, Math.floor(offset / OFFSETS_PER_FOLDER)];
    return `${discardsPrefix(this.#project, this.#holder)}${contentId(JSON.stringify(stretch))}/`;
  }
}

export function discardsPrefix(project: string, holder?: string): string {
  return `${TABLE_STATE_ROOT}${project}/discards/${holder === undefined ? '' : `${holder}/`}`;
}

function rowNames({ record, failures }: SetAsideRecord): string[] {
  return failures.flatMap(({ rows = [undefined], code }) => rows.map((row) => rowName(record, code, row)));
}

/** With the timestamp, since a topic that is made again repeats its offsets. */
function rowName({ offset, timestamp }: KafkaRecord, code: string, row: number | undefined): string {
  return `${offset} ${timestamp} ${row ?? 'all'} ${code}`;
}
