import { wallSeconds } from '../../core/values/calendar.ts';
import type { BackupObject, TimeRange } from './layout.ts';
import { folderOf, isScanFolder, partitionOf } from './layout.ts';

/** A shorter silence between two objects is taken for a quiet source. */
const GAP_SECONDS = 3600;

/** Adds up the event times that a backup's objects span, to find the parts of a range that have none. */
export class Coverage {
  /** Sorted, and at least GAP_SECONDS apart, so their number does not grow with the objects. */
  #spans: TimeRange[] = [];

  /** By partition: how many offsets its objects span, and the least and the greatest. */
  readonly #offsets = new Map<string, { count: number; first: number; last: number }>();

  get isEmpty(): boolean {
    return this.#spans.length === 0;
  }

  /** Each partition's objects begin at its first record, and leave no room between them. */
  get isWhole(): boolean {
    return (
      !this.isEmpty &&
      [...this.#offsets.values()].every(({ count, first, last }) => first === 0 && count > last)
    );
  }

  addObject(object: BackupObject): void {
    const { firstOffset, lastOffset } = object;
    const {
      count = 0,
      first = firstOffset,
      last = lastOffset,
    } = this.#offsets.get(partitionOf(object)) ?? {};
    const spanned = {
      count: count + lastOffset - firstOffset + 1,
      first: Math.min(first, firstOffset),
      last: Math.max(last, lastOffset),
    };
    if (!isScanFolder(folderOf(object))) this.#offsets.set(partitionOf(object), spanned);
    this.add(object);
  }

  add({ from, to }: TimeRange): void {
    const isApart = (earlier: string, later: string): boolean =>
      earlier < later && wallSeconds(later) - wallSeconds(earlier) > GAP_SECONDS;
    // Objects come roughly in order of time, so the search starts from the end.
    const end = this.#spans.findLastIndex((span) => !isApart(to, span.from)) + 1;
    let start = end;
    while (start > 0 && !isApart(this.#spans[start - 1]?.to ?? '', from)) start--;
    const [first = from, last = to] = start < end ? [this.#spans[start]?.from, this.#spans[end - 1]?.to] : [];
    this.#spans.splice(start, end - start, { from: first < from ? first : from, to: last > to ? last : to });
  }

  /** An end of the range that was left open has nothing to fall short of. */
  gaps({ from, to }: Partial<TimeRange>): TimeRange[] {
    const edges = [from, ...this.#spans.flatMap((span) => [span.from, span.to]), to];
    return edges.flatMap((start, index) => {
      const end = edges[index + 1];
      if (index % 2 === 1 || start === undefined || end === undefined) return [];
      const gap = {
        from: from !== undefined && from > start ? from : start,
        to: to !== undefined && to < end ? to : end,
      };
      return gap.from < gap.to ? [gap] : [];
    });
  }
}
