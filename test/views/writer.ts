import { Outage } from '../../shared/core/errors.ts';
import { systemClock } from '../../shared/core/ports.ts';
import { compileFlow } from '../../shared/engine/compile-flow.ts';
import { deliveriesFor } from '../../shared/engine/route/dispatch.ts';
import { runFlow } from '../../shared/engine/run-flow.ts';
import { Connections } from '../../shared/stores/connections.ts';

export const CRASHES = ['before commit', 'answer lost', 'before delivery', 'after delivery'];
const DEAD = new Outage('CRASH', 'The process has ended.', { storeDown: true });

/** A process, which does nothing more once it has crashed. */
export function newWriter(definition, { state, farSink, time, onDeadLetter }, crashesAt = () => false) {
  let isDead = false;
  const mayCrash = (point) => {
    isDead ||= crashesAt(point);
    if (isDead) throw DEAD;
  };
  const viewState = (name) => async (access, work) => {
    mayCrash('never');
    const result = await state(name)(access, async (transaction) => {
      const own = await work(transaction);
      if (access === 'write') mayCrash('before commit');
      return own;
    });
    if (access === 'write') mayCrash('answer lost');
    return result;
  };
  const sink = (target) => ({
    ...farSink.sink(target),
    async write(batch) {
      mayCrash('before delivery');
      const result = await farSink.sink(target).write(batch);
      mayCrash('after delivery');
      return result;
    },
  });
  const ports = {
    clock: systemClock,
    get fixedTimeMs() {
      return time.nowMs;
    },
    connections: new Connections(async () => ({ viewState, sink }), systemClock),
  };
  const view = compileFlow(definition, 'revision');
  return {
    upkeep: () => view.upkeep(ports),
    /** The pass of each minute. False if it has crashed. */
    async tick(hasAllInput) {
      const failure = await (await view.upkeep(ports)).catchUp(hasAllInput).then(
        () => {},
        (error) => error,
      );
      if (failure && !isDead) throw failure;
      return !isDead;
    },
    /** False if Kafka, or the drain, has to bring the batch again. */
    async deliver(records, options) {
      const shares = await view.shareOut(await deliveriesFor(view, records, ports), ports);
      const batches = await Promise.all(shares.map(([flow, own]) => runFlow(flow, own, ports, options)));
      for (const letter of isDead ? [] : batches.flatMap((batch) => batch.toSetAside('dead-letters')))
        onDeadLetter?.(letter);
      const fault = batches.flatMap((batch) => batch.outages()).find((outage) => outage !== DEAD);
      if (fault && !isDead) throw new Error(`${fault.message} ${fault.detail ?? ''}`);
      return !isDead;
    },
  };
}
