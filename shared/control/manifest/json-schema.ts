/** The manifest as an editor is to check it. What spans several settings is left to the manifest's review. */

import * as z from 'zod';
import { LENIENCIES } from '../../spec/fields.ts';
import { backupFlowSchema, flowSettings, routingFlowSchema, viewFlowSchema } from '../../spec/flow.ts';
import { jobSettings } from '../../spec/job.ts';
import { tablesSchema } from '../../spec/mirror.ts';
import { commonSinkSettings } from '../../spec/sink.ts';
import { stepSchema } from '../../spec/step.ts';
import { contentId } from '../../storage/stored-format.ts';
import type { Connector } from '../../stores/connector.ts';
import { CONNECTORS } from '../../stores/registry.ts';
import { manifestSchema } from './schema.ts';

type JsonSchema = Record<string, unknown>;

const reference = (name: string): JsonSchema => ({ $ref: `#/definitions/${name}` });

export function manifestJsonSchema(): JsonSchema {
  const definitions: Record<string, unknown> = { variable: { type: 'string', pattern: '\\$\\{env:' } };
  const convert = (schema: z.ZodType, own: Record<string, JsonSchema> = {}): JsonSchema =>
    withProperties(converted(schema, definitions), own);
  const [steps, sink] = [{ type: 'array', items: reference('step') }, reference('sink')];
  const withSteps = (shape: z.ZodRawShape): z.ZodType =>
    z.strictObject({ ...shape, steps: z.unknown().optional() });
  const kind = (...names: string[]): JsonSchema => ({ kind: { enum: names } });
  const tables = convert(withSteps(tablesSchema.shape), {
    steps: { type: 'object', additionalProperties: steps },
  });
  const defaultFlow = withSteps({
    ...flowSettings.shape,
    kind: z.unknown().optional(),
    tables: z.unknown().optional(),
  });
  Object.assign(definitions, {
    step: convert(stepSchema),
    sink: {
      ...convert(commonSinkSettings),
      allOf: CONNECTORS.map((connector) => sinkOf(connector, convert)),
    },
    flow: {
      type: 'object',
      ...byKind(kind('backup', 'hdfslog'), convert(backupFlowSchema, { kind: {} })),
      else: {
        ...byKind(kind('routing'), convert(routingFlowSchema)),
        else: {
          ...conditional(
            { anyOf: [{ required: ['inputs'] }, { properties: kind('view'), required: ['kind'] }] },
            convert(viewFlowSchema.partial({ kind: true }), { sink }),
          ),
          else: convert(defaultFlow, {
            kind: { enum: ['default', 'view', 'backup', 'routing'] },
            steps,
            sink,
            tables,
          }),
        },
      },
    },
  });
  const root = convert(
    z.strictObject({
      ...manifestSchema.shape,
      $schema: z.string().optional(),
      flows: z.unknown().optional(),
      jobs: z.unknown().optional(),
    }),
    {
      flows: { type: 'array', items: reference('flow') },
      jobs: { type: 'array', items: convert(withSteps(jobSettings.shape), { steps, sink }) },
    },
  );
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Wormhole manifest',
    ...root,
    definitions,
  };
}

function conditional(condition: JsonSchema, schema: JsonSchema): JsonSchema {
  // biome-ignore lint/suspicious/noThenProperty: it is a keyword of JSON Schema.
  return { if: condition, then: schema };
}

function byKind(properties: JsonSchema, schema: JsonSchema): JsonSchema {
  return conditional({ properties, required: ['kind'] }, schema);
}

function sinkOf({ system, sinkSettings }: Connector, convert: (schema: z.ZodType) => JsonSchema): JsonSchema {
  const common = Object.fromEntries(
    Object.keys(commonSinkSettings.shape).map((name) => [name, z.unknown().optional()]),
  );
  return conditional(
    { properties: { namespace: { type: 'string', pattern: `^${system}\\.` } }, required: ['namespace'] },
    convert(z.strictObject({ ...common, ...sinkSettings.shape })),
  );
}

function withProperties(schema: JsonSchema, own: Record<string, JsonSchema>): JsonSchema {
  return { ...schema, properties: { ...(schema.properties as object), ...own } };
}

/** A schema that refers to itself adds to the definitions, under a name that depends only on its content. */
function converted(schema: z.ZodType, definitions: Record<string, unknown>): JsonSchema {
  const text = JSON.stringify(
    z.toJSONSchema(schema, { target: 'draft-7', io: 'input', unrepresentable: 'any', override: widen }),
  );
  const {
    $schema: _schema,
    definitions: own,
    ...result
  } = JSON.parse(text.replaceAll('__schema', `nested-${contentId(text).slice(0, 6)}-`));
  Object.assign(definitions, own);
  return result;
}

/** Any value may be a variable, a word may have other spellings, and a list may be text. */
function widen({ zodSchema, jsonSchema }: { zodSchema: object; jsonSchema: JsonSchema }): void {
  const leniency = LENIENCIES.get(zodSchema);
  // Editors read patterns without Unicode's classes.
  if (String(jsonSchema.pattern).includes('\\p{')) delete jsonSchema.pattern;
  const isNarrow =
    ['number', 'integer', 'boolean'].includes(String(jsonSchema.type)) ||
    'pattern' in jsonSchema ||
    'enum' in jsonSchema;
  if (!leniency && !isNarrow) return;
  const { description, default: fallback, ...own } = jsonSchema;
  for (const name of Object.keys(own)) delete jsonSchema[name];
  const aliases =
    typeof leniency === 'object'
      ? leniency.spellings.filter((word) => !(own.enum as string[]).includes(word))
      : [];
  jsonSchema.anyOf = [
    own,
    ...(aliases.length > 0 ? [{ enum: aliases, doNotSuggest: true }] : []),
    leniency === 'commas' ? { type: 'string' } : reference('variable'),
  ];
}
