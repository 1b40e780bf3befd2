import { test } from 'vitest';
import { findConnector } from '../../../shared/stores/registry.ts';
import { openStore } from './fixture.ts';

const FIELDS = 'id:long, name:string, price:decimal, qty:int, at:datetime';
const BATCH_ROWS = 2000;
const SECONDS = 5;

/** Runs only under `npm run bench:stores`, and prints how many rows a second the Stream's handler writes. */
export function storeRate(title, store) {
  test.runIf(process.env.WORMHOLE_BENCH)(`the rate of ${title}`, { timeout: 300_000 }, async () => {
    const { profile } = findConnector(store.system);
    const network = store.network ?? (() => ({ port: store.port(), stop() {} }));
    const mode = profile.converges ? 'upsert' : profile.modes[0];
    const { put } = await openStore({ ...store, network }, { fields: FIELDS, mode, backups: [] });
    let version = 0;
    const batch = () =>
      put(
        ...Array.from({ length: BATCH_ROWS }, () => [
          'u',
          ++version,
          String(version % 20_000),
          `name ${version}`,
          '19.99',
          3,
          '2026-03-01 09:00:00.000001',
        ]),
      );
    await batch();
    const startMs = performance.now();
    let written = 0;
    while (performance.now() - startMs < SECONDS * 1000) written += (await batch()).written ?? 0;
    if (written !== version - BATCH_ROWS) throw new Error(`${title} wrote only ${written} rows.`);
    process.stdout.write(
      `${title}: ${Math.round((written * 1000) / (performance.now() - startMs))} rows/s\n`,
    );
  });
}
