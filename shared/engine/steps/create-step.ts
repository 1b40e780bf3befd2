import { namespaceOf, WILDCARD } from '../../core/namespace.ts';
import type { FlowDefinition } from '../../spec/flow.ts';
import { timeSettingsOf } from '../../spec/source.ts';
import type { StepSettings } from '../../spec/step.ts';
import { udfsNamedIn } from '../../spec/udf.ts';
import { loadStep } from '../../stores/extensions/host.ts';
import { createCustomStep } from './custom-step.ts';
import { createLookupStep } from './lookup-step.ts';
import type { Step, StepPorts } from './step.ts';

/** The name that the original's Jobs give their input. It also serves when the source's table is "*". */
export const GENERIC_TABLE = 'increment';

/**
 * It connects to nothing.
 * @throws ConfigurationError for whatever can be found wrong before a message's schema is known.
 */
export async function createStep(
  settings: StepSettings,
  definition: FlowDefinition,
  ports: StepPorts,
): Promise<Step> {
  const { sql = '', lookup, custom, options = {} } = settings;
  const time = timeSettingsOf(definition.source);
  if (lookup) return createLookupStep(lookup, definition, ports);
  if (custom)
    return createCustomStep({ name: custom, step: await loadStep(ports.extensions, custom), options, time });

  // A Stream that only copies tables never pays for loading the SQL engine.
  const [{ createSqlStep }, { functionsWith }] = await Promise.all([
    import('./sql-step.ts'),
    import('../../sql/udfs/functions.ts'),
  ]);
  const { table } = namespaceOf(definition.flow.source);
  return createSqlStep(sql, {
    tableNames: table === WILDCARD ? [GENERIC_TABLE] : [table, GENERIC_TABLE],
    timeZone: time.timeZone,
    functions: await functionsWith(udfsNamedIn([sql], definition.udfs), sql, ports.secrets),
  });
}
