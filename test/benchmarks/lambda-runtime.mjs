/**
 * Stands for Lambda's runtime: it loads a bundle, and hands it the events that the parent names, one at a time.
 * It is JavaScript, since loading Node's type stripper would count as part of the cold start.
 */
import { readFileSync } from 'node:fs';

const { handler } = await import(process.argv[2]);
const context = { getRemainingTimeInMillis: () => 300_000 };

/** Like Lambda's, this text is on V8's heap. A Buffer's would be outside it, and outlive every minor collection. */
const readEvent = (path) => JSON.parse(readFileSync(path, 'utf8'));

process.on('message', async (paths) => {
  const before = process.cpuUsage();
  const batchesMs = [];
  for (const path of paths) {
    const startMs = performance.now();
    await handler(readEvent(path), context);
    batchesMs.push(performance.now() - startMs);
  }
  const { user, system } = process.cpuUsage(before);
  const peakMb = process.resourceUsage().maxRSS / 1024;
  console.log(JSON.stringify({ answer: { cpuSeconds: (user + system) / 1e6, peakMb, batchesMs } }));
});
process.on('disconnect', () => process.exit());
