import { LRUCache } from 'lru-cache';
import { getOrCreate, groupBy } from '../../core/collections.ts';
import { type Clock, systemClock } from '../../core/ports.ts';
import { dimensionOf, type Metrics, type MetricValues, type Subject } from './metrics.ts';
import { checkQuery, type MetricSeries, type Series, type SeriesQuery, seriesOf } from './series.ts';

interface Minute {
  readonly startMs: number;
  sum: number;
  count: number;
  maximum: number;
}

const MINUTE_MS = 60_000;
const MAX_MINUTES = 1440;
const MAX_SERIES = 2000;

/** CloudWatch's stand-in for the local runtime. It keeps each metric's last day's worth of minutes. */
export class MemoryMetrics implements Metrics, MetricSeries {
  readonly #clock: Clock;
  readonly #minutes = new LRUCache<string, Minute[]>({ max: MAX_SERIES });

  constructor(clock: Clock = systemClock) {
    this.#clock = clock;
  }

  publish(values: MetricValues, subject?: Subject): void {
    const startMs = startOfMinute(this.#clock.now());
    for (const [metric, value] of Object.entries(values)) {
      const minutes = getOrCreate(this.#minutes, keyOf(metric, subject), (): Minute[] => []);
      const last = minutes.at(-1);
      if (last && last.startMs >= startMs) {
        last.sum += value;
        last.count++;
        last.maximum = Math.max(last.maximum, value);
      } else if (minutes.push({ startMs, sum: value, count: 1, maximum: value }) > MAX_MINUTES) {
        minutes.shift();
      }
    }
  }

  async read(query: SeriesQuery): Promise<Series[]> {
    checkQuery(query);
    // As in CloudWatch, periods count from the minute in which the range starts.
    const [fromMs, periodMs] = [startOfMinute(query.fromMs), query.periodSeconds * 1000];
    return seriesOf(query).map((series) => {
      const minutes = this.#minutes.get(keyOf(series.metric, query.subject)) ?? [];
      const periods = groupBy(
        minutes.filter(({ startMs }) => startMs >= fromMs && startMs < query.toMs),
        ({ startMs }) => startMs - ((startMs - fromMs) % periodMs),
      );
      const points = [...periods].map(([startMs, own]) => ({
        at: new Date(startMs).toISOString(),
        value: combine(own, series.statistic),
      }));
      return { ...series, points };
    });
  }
}

function combine(minutes: readonly Minute[], statistic: Series['statistic']): number {
  if (statistic === 'Maximum') return Math.max(...minutes.map(({ maximum }) => maximum));
  const total = minutes.reduce((all, { sum }) => all + sum, 0);
  return statistic === 'Sum' ? total : total / minutes.reduce((all, { count }) => all + count, 0);
}

function startOfMinute(timeMs: number): number {
  return Math.floor(timeMs / MINUTE_MS) * MINUTE_MS;
}

function keyOf(metric: string, subject: Subject | undefined): string {
  return JSON.stringify([metric, subject && dimensionOf(subject)]);
}
