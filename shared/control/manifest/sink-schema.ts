import * as z from 'zod';
import { namesOneTable, parseNamespace } from '../../core/namespace.ts';
import { isObject } from '../../core/values/json.ts';
import { unknownKeyMessage } from '../../spec/fields.ts';
import { mirrorsInto } from '../../spec/mirror.ts';
import { commonSinkSettings } from '../../spec/sink.ts';
import { findConnector, SYSTEMS } from '../../stores/registry.ts';

/** Stands for a mirror's tables, each of which is checked when it comes. */
const SOME_TABLE = 'table';

function withDefaultMode(sink: unknown): unknown {
  if (!isObject(sink) || sink.mode !== undefined || typeof sink.namespace !== 'string') return sink;
  return { ...sink, mode: findConnector(sink.namespace.trim().split('.')[0] ?? '')?.profile.modes[0] };
}

const checkedSettings = commonSinkSettings.superRefine((sink, context) => {
  const report = (path: PropertyKey[], message: string): void =>
    context.addIssue({ code: 'custom', path, message });
  const namespace = parseNamespace(sink.namespace);
  if (!namespace) return;
  if (!namesOneTable({ ...namespace, table: SOME_TABLE }))
    report(['namespace'], 'A sink is in one database, so parts 1 to 3 cannot be "*".');
  const connector = findConnector(namespace.system);
  if (!connector) {
    return report(
      ['namespace'],
      `There is no sink for "${namespace.system}". Use one of: ${SYSTEMS.join(', ')}.`,
    );
  }
  const isMirror = mirrorsInto(sink);
  const problem = connector.namespaceProblem?.(isMirror ? { ...namespace, table: SOME_TABLE } : namespace);
  if (problem) report(['namespace'], problem);
  const validKeys = [...Object.keys(commonSinkSettings.shape), ...Object.keys(connector.sinkSettings.shape)];
  for (const key of Object.keys(sink).filter((key) => !validKeys.includes(key))) {
    report([key], unknownKeyMessage([key], validKeys));
  }
  const own = connector.sinkSettings.safeParse(sink);
  const problems = own.error?.issues ?? connector.settingsProblems?.({ ...sink, ...own.data }) ?? [];
  for (const { path, message } of problems) report([...path], message);
  for (const setting of isMirror ? (connector.settingsOfOneTable?.({ ...sink, ...own.data }) ?? []) : [])
    report(
      [setting],
      'This setting suits only one table, and a sink whose table is "*" has many. Leave it out.',
    );
  const { title, modes } = connector.profile;
  if (!modes.includes(sink.mode)) return report(['mode'], `${title} has only mode: ${modes.join(', ')}.`);

  if (sink.mode === 'upsert' && sink.keys.length === 0 && !isMirror) {
    report(['keys'], 'An upsert needs the columns that identify a row. List them, or use mode: append.');
  }
  if (new Set(sink.keys.map((key) => key.toLowerCase())).size < sink.keys.length) {
    report(['keys'], 'A key is listed twice.');
  }
});

/** The original's default, `edp`, is not assumed: two tables that shared it would hide each other's changes. */
function requireVersionTable(sink: unknown, context: z.RefinementCtx): void {
  if (!isObject(sink) || String(sink.mode).trim().toLowerCase() !== 'split_table_idu' || sink.versionTable)
    return;
  const message =
    'A split table needs versionTable. The original calls it db.function_table, by default "edp".';
  context.addIssue({ code: 'custom', path: ['versionTable'], message });
}

export const sinkSchema = z.preprocess((sink, context) => {
  requireVersionTable(sink, context);
  return withDefaultMode(sink);
}, checkedSettings);
