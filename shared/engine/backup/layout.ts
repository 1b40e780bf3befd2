import { at } from '../../core/collections.ts';
import { type Namespace, tableAddress } from '../../core/namespace.ts';
import type { KafkaRecord } from '../../core/record.ts';
import { contentId } from '../../storage/stored-format.ts';

/**
 * `backup/v1/PROJECT/TABLE/days/DAY/NAME`, or `spans` in place of `days` for a message whose rows fall on
 * several days, under the last of them. A record's folder follows from the record alone, so its copies
 * are always neighbours, and a name says enough to plan a Job without opening the object.
 */

export const BACKUP_ROOT = 'backup/';
export const BACKUP_FORMAT = 1;
export const AREAS = ['days', 'spans'] as const;

type Area = (typeof AREAS)[number];

/** Canonical datetimes, both inclusive. */
export interface TimeRange {
  readonly from: string;
  readonly to: string;
}

export interface BackupObject extends TimeRange {
  readonly key: string;
  /** Its folder, and the partition that its offsets belong to. */
  readonly lane: string;
  readonly firstOffset: number;
  readonly lastOffset: number;
  readonly rows: number;
  /** Before compression. */
  readonly bytes: number;
}

const UNADDRESSED = '_topic.';
const CHANGES = '_changes.';
const SCANS = '_origin.';
const MAX_FOLDER_LENGTH = 200;
const NAME = /^(.*\/[\da-f]+-\d+)_(\d+)_(\d+)_(\d{20})_(\d{20})_(\d+)_(\d+)_[\da-f]+\.jsonl\.gz$/;

/** As a pattern for IAM. */
export const ANY_SCAN_FOLDER: string = projectPrefix('*') + SCANS;

export function projectPrefix(project: string): string {
  return `${BACKUP_ROOT}v${BACKUP_FORMAT}/${project}/`;
}

export function tableFolder(namespace: Namespace): string {
  return folderName(tableAddress(namespace));
}

/** For records that name no table. */
export function topicFolder(topic: string): string {
  return UNADDRESSED + folderName(topic.toLowerCase());
}

/** For changes, by the database's own name for their table. */
export function changeFolder(table: string): string {
  return CHANGES + folderName(table);
}

/** For the rows that Jobs have read from the table's origin. */
export function scanFolder(namespace: Namespace): string {
  return SCANS + tableFolder(namespace);
}

export function isScanFolder(folder: string): boolean {
  return folder.startsWith(SCANS);
}

export function folderOf({ key }: Pick<BackupObject, 'key'>): string {
  return at(key.split('/'), 3);
}

export function isChangeFolder(folder: string): boolean {
  return folder.startsWith(CHANGES);
}

export function isTopicFolder(folder: string): boolean {
  return folder.startsWith(UNADDRESSED);
}

/** Its table's address, its topic or its origin's table. Undefined for a name that was too long to keep whole. */
export function addressOfFolder(folder: string): string | undefined {
  return folder.includes('~')
    ? undefined
    : decodeURIComponent(
        folder.slice([UNADDRESSED, CHANGES, SCANS].find((start) => folder.startsWith(start))?.length),
      );
}

function folderName(text: string): string {
  const encoded = encodeURIComponent(text.toWellFormed()).replace(
    /[!'()*~]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16)}`,
  );
  return encoded.length <= MAX_FOLDER_LENGTH ? encoded : `${encoded.slice(0, 150)}~${contentId(text)}`;
}

export function laneOf(project: string, table: string, { from, to }: TimeRange, record: KafkaRecord): string {
  const area: Area = from.slice(0, 10) === to.slice(0, 10) ? 'days' : 'spans';
  const topicId = contentId(`${record.cluster} ${record.topic}`).slice(0, 12);
  return `${projectPrefix(project)}${table}/${area}/${to.slice(0, 10)}/${topicId}-${record.partition}`;
}

/** Its topic and its partition. */
export function partitionOf({ lane }: BackupObject): string {
  return lane.slice(lane.lastIndexOf('/') + 1);
}

export function keyOf(object: Omit<BackupObject, 'key'>, content: Buffer): string {
  const offsets = [object.firstOffset, object.lastOffset].map((offset) => String(offset).padStart(16, '0'));
  const times = [object.from, object.to].map((time) => time.replace(/\D/g, ''));
  return `${[object.lane, ...offsets, ...times, object.rows, object.bytes, contentId(content).slice(0, 16)].join('_')}.jsonl.gz`;
}

/** Undefined for a file that is no part of the backup. */
export function parseKey(key: string): BackupObject | undefined {
  const [, lane, first, last, from = '', to = '', rows, bytes] = NAME.exec(key) ?? [];
  if (!lane) return undefined;
  const time = (digits: string): string => digits.replace(/(....)(..)(..)(..)(..)(..)/, '$1-$2-$3 $4:$5:$6.');
  return {
    key,
    lane,
    firstOffset: Number(first),
    lastOffset: Number(last),
    from: time(from),
    to: time(to),
    rows: Number(rows),
    bytes: Number(bytes),
  };
}
