import * as z from 'zod';
import { messageOf } from '../../core/errors.ts';
import { OPERATION_FIELD, type Operation } from '../../core/row.ts';
import { choice, settings } from '../../spec/fields.ts';
import { UMS_TYPES, type UmsType } from '../cells.ts';
import { splitterOf } from './separator.ts';

/** The schema of UMS_Extension, in the original Wormhole's shape. */

const SCALARS = UMS_TYPES.filter((type) => !type.startsWith('json'));

export interface MessageField {
  readonly name: string;
  readonly type: string;
  readonly rename?: string;
  readonly nullable?: boolean;
  readonly ums_sys_mapping?: string;
  readonly tuple_sep?: string;
  readonly sub_fields?: readonly MessageField[];
}

const fieldSchema: z.ZodType<MessageField> = settings({
  name: z.string().min(1).describe('Its key in the message, in the same letter case.'),
  type: choice(['tuple', ...UMS_TYPES, ...SCALARS.map((type) => `${type}array`)]),
  rename: z.string().optional().describe('Its column, which may be ums_id_, ums_ts_ or ums_op_.'),
  nullable: z.boolean().optional().describe('Accepted and ignored.'),
  ums_sys_mapping: z.string().optional().describe('For ums_op_: such as "i:add,u:edit,d:drop".'),
  tuple_sep: z.string().optional().describe("What separates a tuple's pieces."),
  sub_fields: z.lazy(() => z.array(fieldSchema)).optional(),
}).superRefine((field, context) => {
  const [key, message] = faultOf(field) ?? [];
  if (key) context.addIssue({ code: 'custom', path: [key], message });
});

export const messageSchema = z.preprocess(
  parseIfText,
  settings({ fields: z.array(fieldSchema).min(1) }).superRefine(({ fields }, context) => {
    const report = (message: string): void => context.addIssue({ code: 'custom', path: ['fields'], message });
    const names = leavesOf(fields).map(columnNameOf);
    const repeated = names.find((name, index) => names.indexOf(name) < index);
    if (repeated) report(`Two fields make the column "${repeated}". Give one of them a "rename".`);
    if (allOf(fields).filter(makesRows).length > 1)
      report(
        'Only one array can become rows. To keep another as JSON, make it a jsonarray without sub_fields.',
      );
  }),
);

/** The same shape for a sink, where it nests the output. */
export const outputSchema = z
  .preprocess(parseIfText, settings({ fields: z.array(fieldSchema).min(1) }))
  .refine(
    ({ fields }) => !allOf(fields).some(({ type }) => type === 'tuple'),
    "A sink's schema has no tuples.",
  );

export type MessageSchema = z.output<typeof messageSchema>;

/** The original keeps a schema as JSON text. */
function parseIfText(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

function faultOf(field: MessageField): [key: string, message: string] | undefined {
  const { type, sub_fields: parts = [], tuple_sep: separator, ums_sys_mapping: mapping } = field;
  if (parts.length > 0 && !['tuple', 'jsonobject', 'jsonarray'].includes(type))
    return ['sub_fields', 'Only a jsonobject, a jsonarray or a tuple has sub_fields.'];
  if (mapping && (columnNameOf(field) !== OPERATION_FIELD || !operationsOf(mapping)))
    return [
      'ums_sys_mapping',
      'Write it like "i:add,u:edit,d:drop", on the field that is renamed to ums_op_.',
    ];
  if (type !== 'tuple') return undefined;
  if (parts.length === 0 || !parts.every((part) => SCALARS.includes(part.type as UmsType)))
    return ['sub_fields', "List the tuple's pieces, each with a plain type."];
  try {
    splitterOf(separator ?? '');
    return undefined;
  } catch (error) {
    return ['tuple_sep', messageOf(error)];
  }
}

/** By the message's value. Undefined if the text is no mapping. */
export function operationsOf(mapping: string): Map<string, Operation> | undefined {
  const pairs = mapping.split(',').map((pair) => /^\s*([iud])\s*:(.+)$/is.exec(pair));
  const operations = new Map(
    pairs.map((pair) => [pair?.[2]?.trim() ?? '', pair?.[1]?.toLowerCase() as Operation]),
  );
  return pairs.includes(null) || operations.size < pairs.length ? undefined : operations;
}

export function columnNameOf({ name, rename }: MessageField): string {
  return (rename || name).toLowerCase();
}

export function makesRows({ type, sub_fields: parts }: MessageField): boolean {
  return type === 'jsonarray' ? Boolean(parts?.length) : type.endsWith('array');
}

function allOf(fields: readonly MessageField[]): MessageField[] {
  return fields.flatMap((field) => [field, ...allOf(field.sub_fields ?? [])]);
}

/** The fields that become columns, in their order. */
export function leavesOf(fields: readonly MessageField[]): MessageField[] {
  return allOf(fields).filter(({ sub_fields: parts }) => !parts?.length);
}
