import { expect, it } from 'vitest';
import { MemoryTable } from '../../cli/testing/memory-table.ts';
import { messageOf } from '../../examples/nexmark/generate.mjs';
import { defineFlows } from '../../shared/control/manifest/define-flows.ts';
import { reviewManifest } from '../../shared/control/manifest/review.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { systemClock } from '../../shared/core/ports.ts';
import { memoryState } from '../../shared/stores/memory-state.ts';
import { recordOf } from '../support/messages.ts';
import { seededRandom } from '../support/random.ts';
import { NEXMARK, smallAuction } from './nexmark.ts';
import { digestOfRows, recordedIn } from './oracles/spark.ts';
import { newWriter } from './writer.ts';

const SPARKS = recordedIn(new URL('oracles/fixtures/nexmark.jsonl', import.meta.url));
const EVENTS = smallAuction().map((event, offset) => ({
  table: event.table,
  record: recordOf({ value: messageOf(event), topic: 'nexmark' }, offset),
}));

it.each(NEXMARK.queries)(
  "$name has Spark's answer, with its events shuffled and some doubled",
  async ({ name, flow }) => {
    const manifest = manifestSchema.parse({
      ...NEXMARK.manifest,
      instances: [{ system: 'postgresql', name: 'dw', url: 'postgres://postgres@127.0.0.1' }],
      flows: [{ ...flow, ...(flow.inputs && { state: 'postgresql.dw.state' }) }],
    });
    expect((await reviewManifest(manifest)).problems).toEqual([]);
    const [state, farSink, { shuffle, split, chance }] = [
      memoryState(systemClock),
      new MemoryTable(),
      seededRandom(Number(name.slice(1))),
    ];
    const writer = newWriter(defineFlows(manifest)[0], { state: () => state, farSink, time: {} });
    const records = EVENTS.filter(({ table }) => table in (flow.inputs ?? { bid: {} })).map(
      ({ record }) => record,
    );
    for (const batch of split(shuffle([...records, ...records.filter(() => chance(0.1))]), 600))
      await writer.deliver(batch);

    const { query: _query, columns, ...wanted } = SPARKS.find(({ query }) => query === name);
    expect(wanted.count).toBeGreaterThan(0);
    expect(
      digestOfRows(farSink.liveRows.map((cells) => columns.map((column) => cells.get(column).text))),
    ).toEqual(wanted);
  },
);
