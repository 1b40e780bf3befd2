/** The Stream's function, with stores that take every change and do nothing. Rows are still collapsed and ordered. */
import { withTunedHeap } from '../../functions/heap.ts';
import { awsPorts } from '../../functions/ports.ts';
import { systemClock } from '../../shared/core/ports.ts';
import { createStreamHandler } from '../../shared/runners/stream/handler.ts';
import { Connections } from '../../shared/stores/connections.ts';

const sink = { write: async () => ({ stale: new Set(), failed: new Map() }) };
const connections = new Connections(async () => ({ sink: () => sink }), systemClock);
const handleEvent = createStreamHandler('main', { ...awsPorts(import.meta.url, {}), connections });

export const handler = withTunedHeap((event) => handleEvent(event));
