/** A view is a Flow with state: several inputs, one query, and a sink whose live rows are that query's answer. */

import * as z from 'zod';
import {
  commonNamespace,
  type Namespace,
  namesOneTable,
  namespaceOf,
  parseNamespace,
} from '../core/namespace.ts';
import type { DataType } from '../core/values/types.ts';
import { durationSchema, list, namespaceSchema, settings } from './fields.ts';
import { EMBEDDED_URL, type Instance } from './instance.ts';
import { stepSchema } from './step.ts';

const KINDS = [
  'string',
  'int',
  'long',
  'float',
  'double',
  'decimal',
  'boolean',
  'binary',
  'date',
  'datetime',
  'jsonobject',
  'jsonarray',
] as const;
const IN_SQL = new Map([
  ['integer', 'int'],
  ['bigint', 'long'],
  ['timestamp', 'datetime'],
  ['text', 'string'],
  ['numeric', 'decimal'],
]);

/** Undefined if the text names no type. */
export function declaredType(text: string): DataType | undefined {
  const [, word = '', precision, scale = '0'] =
    /^(\w+)(?:\((\d+)(?:,(\d+))?\))?$/.exec(text.toLowerCase().replaceAll(' ', '')) ?? [];
  const kind = KINDS.find((own) => own === (IN_SQL.get(word) ?? word));
  if (precision === undefined) return kind && { kind };
  const bounds = { precision: Number(precision), scale: Number(scale) };
  return kind === 'decimal' && bounds.precision >= Math.max(bounds.scale, 1) && bounds.precision <= 38
    ? { kind, bounds }
    : undefined;
}

const inputSchema = settings({
  source: namespaceSchema
    .refine(
      (text) => !parseNamespace(text) || namesOneTable(namespaceOf(text)),
      'An input is one table, so parts 1 to 4 cannot be "*".',
    )
    .describe('The table that it reads.'),
  keys: list(z.string().min(1).toLowerCase())
    .optional()
    .describe(
      "The columns that identify a row. By default, those of a change format's Kafka key. An input with none is events.",
    ),
  columns: z
    .record(
      z.string().min(1),
      z.string().refine(declaredType, `Use one of: ${KINDS.join(', ')}, or decimal(12,2).`),
    )
    .optional()
    .describe('The columns that the query may use, with their types. By default, those of its messages.'),
  steps: z
    .array(stepSchema)
    .max(50)
    .default([])
    .describe('What is done to each row before the view stores it.'),
  history: z
    .boolean()
    .optional()
    .describe('The query sees every version of each row, with version_id, valid_from and valid_to.'),
  startEmpty: z
    .boolean()
    .default(false)
    .describe('When an edit adds it, do not wait for its history from a backup.'),
});

const MAX_INPUTS = 50;

export const viewSettings = {
  inputs: z
    .record(
      z
        .string()
        .regex(
          /^[A-Za-z_]\w{0,63}$/,
          'An input\'s name is a table\'s in the query. Use letters, digits and "_".',
        ),
      inputSchema,
    )
    .superRefine((inputs, context) => {
      for (const message of inputProblems(Object.entries(inputs)))
        context.addIssue({ code: 'custom', message });
    })
    .describe("The query's tables, by name."),
  sql: z.string().trim().min(1).describe('The query whose answer the sink is to hold.'),
  state: z
    .string()
    .trim()
    .regex(/^postgresql\.[^.*]+\.[^.*]+$/i, 'Name a Postgres database, as postgresql.instance.database.')
    .optional()
    .describe(
      "The database for its state. By default the sink's, if that is Postgres, and otherwise the platform's own.",
    ),
  retain: durationSchema
    .optional()
    .describe(
      'How long after its end a window can still change. Its rows are then dropped from the state. By default, for ever.',
    ),
  alert: settings({
    after: durationSchema.default('0 seconds').describe('How long a row has to stay in the answer first.'),
  })
    .optional()
    .describe('Append each key of the answer once, instead of keeping a table equal to it.'),
};

export type ViewSettings = z.output<z.ZodObject<typeof viewSettings>>;
export type Input = z.output<typeof inputSchema>;

function inputProblems(inputs: readonly [string, Input][]): string[] {
  if (inputs.length === 0 || inputs.length > MAX_INPUTS) return [`A view has 1 to ${MAX_INPUTS} inputs.`];
  return inputs.flatMap(([name, { source }], index) =>
    inputs.slice(0, index).flatMap(([earlier, other]) => {
      if (earlier.toLowerCase() === name.toLowerCase()) return `"${name}" is declared twice.`;
      const [own, its] = [parseNamespace(source), parseNamespace(other.source)];
      return own && its && commonNamespace(own, its)
        ? `"${earlier}" and "${name}" read one table. Keep one, and name it twice in the query.`
        : [];
    }),
  );
}

/** By their names in lower case. */
export function inputsOf({ inputs }: Pick<ViewSettings, 'inputs'>): Map<string, Input> {
  return new Map(Object.entries(inputs).map(([name, input]) => [name.toLowerCase(), input]));
}

/** Equal for inputs whose stored rows are the same, provided that their keys are. */
export function inputIdentity({ source, steps, history }: Input): string {
  return JSON.stringify([
    Object.values(namespaceOf(source)).join('.').toLowerCase(),
    steps,
    ...(history ? ['history'] : []),
  ]);
}

export function areSameKeys(keys: readonly string[], others: readonly string[]): boolean {
  return keys.toSorted().join() === others.toSorted().join();
}

export type Database = Pick<Namespace, 'system' | 'instance' | 'database'>;

/** The embedded Postgres locally, and the environment's Aurora on AWS. No manifest can name it. */
export const PLATFORM_STATE: Instance = { system: 'postgresql', name: 'views', url: EMBEDDED_URL };

/** Undefined for the platform's own. */
export function stateOf(
  { state }: Pick<ViewSettings, 'state'>,
  sink: { readonly namespace: string },
): Database | undefined {
  const { system, instance, database } = namespaceOf(state ? `${state}.*` : sink.namespace);
  return system.toLowerCase() === 'postgresql' ? { system: 'postgresql', instance, database } : undefined;
}

export function isSameDatabase(own: Database | undefined, other: Database | undefined): boolean {
  const [one, two] = [own, other].map(
    (place) => place && `${place.system}.${place.instance}.${place.database}`.toLowerCase(),
  );
  return one === two;
}
