import { RowError } from '../../shared/core/errors.ts';
import { namespaceOf } from '../../shared/core/namespace.ts';
import { ID_FIELD } from '../../shared/core/row.ts';
import { columnIndex, type Value } from '../../shared/core/values/types.ts';
import type { Delivery } from '../../shared/engine/flow-batch.ts';
import { deliveriesFor, dispatchBatch } from '../../shared/engine/route/dispatch.ts';
import { FlowIndex } from '../../shared/engine/route/flow-index.ts';
import { Reader } from '../../shared/engine/route/reader.ts';
import type { SchemaPorts } from '../../shared/engine/schemas/schema-finder.ts';
import { Message } from '../../shared/formats/message.ts';
import { makesIds } from '../../shared/formats/registry.ts';
import { carriesUms } from '../../shared/formats/ums/format.ts';
import { type AnyDefinition, type FlowDefinition, isBackup, sourcesRead } from '../../shared/spec/flow.ts';
import { EMBEDDED_URL, findInstance } from '../../shared/spec/instance.ts';
import { findConnector } from '../../shared/stores/registry.ts';
import type { FileRecord } from './file-records.ts';

const RESTARTS =
  `its source takes ${ID_FIELD} from offsets, and without --data those start at 0 in every run. ` +
  "A later run's newer changes can then count as stale, and be left out of the table.";
const REPEATS = 'it appends, and without --data a later run of the same input adds its rows again.';

/** For a run without a data folder: finds the Flows whose tables depend on offsets that the next run will not know. */
export class ForgottenOffsets {
  #undecided: Reader<FlowDefinition>[];

  constructor(definitions: readonly AnyDefinition[]) {
    this.#undecided = definitions
      .flatMap((own) => (isBackup(own) || own.flow.kind === 'routing' ? [] : own))
      .filter((own) => outlivesRun(own) && (appendsOnce(own) || sourcesRead(own).some(makesIds)))
      .map((own) => new Reader(own, ''));
  }

  /** At most one for each Flow in a run. Only a message can show whether it has a position of its own. */
  async warningsFor(batch: readonly FileRecord[], ports: SchemaPorts): Promise<string[]> {
    if (this.#undecided.length === 0) return [];
    const captured = new Set(batch.flatMap(({ record, isCaptured }) => (isCaptured ? [record] : [])));
    const { deliveries } = await dispatchBatch(
      batch.map(({ record }) => record),
      new FlowIndex(this.#undecided),
      ports,
    );
    const warnings: string[] = [];
    for (const flow of this.#undecided) {
      const appends = appendsOnce(flow.definition);
      const sample = deliveries
        .get(flow)
        ?.find((own) => appends || (!captured.has(own.record) && showsIds(own)));
      if (!sample) continue;
      this.#undecided = this.#undecided.filter((other) => other !== flow);
      if (!appends && !(await takesIdFromOffset(flow, sample, ports))) continue;
      warnings.push(
        `Warning: Flow "${flow.definition.flow.name}": ${appends ? REPEATS : RESTARTS} Give every run into this table the same --data DIR.`,
      );
    }
    return warnings;
  }
}

function outlivesRun({ flow, instances }: FlowDefinition): boolean {
  return findInstance(instances, namespaceOf(flow.sink.namespace))?.url !== EMBEDDED_URL;
}

/** Any other append adds a file's rows again whether or not its offsets are kept. */
function appendsOnce({ flow: { sink } }: FlowDefinition): boolean {
  const connector = findConnector(namespaceOf(sink.namespace).system);
  return sink.mode === 'append' && connector?.profile.appends === 'exactlyOnce';
}

/** A table may be loaded as UMS at first, which says nothing of the changes that follow. */
function showsIds({ record, content }: Delivery): boolean {
  return idOf(content) !== undefined && !carriesUms(new Message(record));
}

async function takesIdFromOffset(
  flow: Reader,
  { record, content }: Delivery,
  ports: SchemaPorts,
): Promise<boolean> {
  const [moved] = await deliveriesFor(flow, [{ ...record, offset: record.offset + 1 }], ports);
  return moved !== undefined && idOf(moved.content) !== idOf(content);
}

function idOf(content: Delivery['content']): Value | undefined {
  if (content === 'tombstone' || content instanceof RowError) return undefined;
  return content.rows.find((row): row is Value[] => !(row instanceof RowError))?.[
    columnIndex(content.columns, ID_FIELD)
  ];
}
