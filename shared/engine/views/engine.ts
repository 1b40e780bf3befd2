import type { FlowPorts } from '../flow-ports.ts';
import { inputIn, learn, type Sighting } from './input-sink.ts';
import type { ViewState } from './state.ts';
import { Upkeep } from './upkeep.ts';

/** What a view loads when it first has work. */

export { InputSink } from './input-sink.ts';
export { ViewState } from './state.ts';
export { errorRowsOf } from './survey.ts';
export { Upkeep };

/** Tells the state of its inputs' columns and keys, and has the plan follow them. @throws Outage */
export async function introduce(
  state: ViewState,
  sightings: readonly Sighting[],
  ports: FlowPorts,
): Promise<void> {
  await state.write(ports, {}, async (session) => {
    for (const sighting of sightings) learn(inputIn(session, state, sighting), sighting);
  });
  await new Upkeep(state, ports).afterBatch();
}
