import type { FlowDefinition, StepSettings } from '../config/flow.ts';
import { timeSettingsOf } from '../config/source.ts';
import { namespaceOf, WILDCARD } from '../model/namespace.ts';
import type { Step } from './step.ts';

/** The name that the original's Jobs give their input. It also serves when the source's table is "*". */
const GENERIC_TABLE = 'increment';

/** @throws ConfigurationError for whatever can be found wrong before a message's schema is known. */
export async function createStep(settings: StepSettings, definition: FlowDefinition): Promise<Step> {
  const { table } = namespaceOf(definition.flow.source);
  // A Stream that only copies tables never pays for loading the SQL engine.
  const { createSqlStep } = await import('../sql/sql-step.ts');
  return createSqlStep(settings.sql, {
    tableNames: table === WILDCARD ? [GENERIC_TABLE] : [table, GENERIC_TABLE],
    timeZone: timeSettingsOf(definition.source).timeZone,
  });
}
