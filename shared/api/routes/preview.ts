import * as z from 'zod';
import { needsOf, registryNeed, ungranted } from '../../control/grants.ts';
import { keyOf } from '../../control/kinds.ts';
import { defineFlow } from '../../control/manifest/define-flows.ts';
import { anyFlowSchema } from '../../control/manifest/schema.ts';
import { sourceSchema } from '../../control/manifest/source-schema.ts';
import { inputDefinitions } from '../../control/manifest/views.ts';
import { manifestOf } from '../../control/project-manifest.ts';
import { parseOrRefuse, Refusal, refuseIfAny } from '../../control/refusal.ts';
import { narrowedMirror } from '../../engine/mirror/tables.ts';
import { inferSource, type Sample } from '../../formats/infer-source.ts';
import { messageSchema } from '../../formats/json/schema.ts';
import { Message } from '../../formats/message.ts';
import { messagesThrough } from '../../runners/preview/decoded.ts';
import { pastedRecords, recentRecords } from '../../runners/preview/messages.ts';
import { preview } from '../../runners/preview/preview.ts';
import { previewSchema } from '../../runners/preview/schema.ts';
import { nameSchema, settings } from '../../spec/fields.ts';
import type { Flow } from '../../spec/flow.ts';
import { isMirror, runnable } from '../../spec/flow.ts';
import { requireRegistry } from '../../spec/instance.ts';
import { topicSchema } from '../../spec/source.ts';
import { type Route, type RouteRequest, route } from '../route.ts';
import { tableQuery } from './flows.ts';

const PREVIEW_MS = 20_000;
const MAX_MESSAGES = 1000;
/** Lets a draft that has no sink yet be read as a Flow. It is never reached. */
const NO_SINK = { namespace: 'custom.none.none.none', mode: 'append' };

const bytesSchema = z.union([z.string(), settings({ base64: z.base64() })]);

export const messagesSchema = z
  .array(
    z.union(
      [
        z.string(),
        settings({
          topic: topicSchema.optional(),
          key: bytesSchema.optional(),
          value: bytesSchema.nullable(),
        }),
      ],
      'Give each message as text, so that no number in it is rounded, or as {"key", "value"} with each as text or as {"base64"}.',
    ),
  )
  .min(1)
  .max(MAX_MESSAGES);

const requestSchema = settings({
  flow: z
    .union([z.string(), z.record(z.string(), z.unknown())], "Give a saved Flow's name, or a draft of a Flow.")
    .describe(
      "A saved Flow's name, or a draft, which may leave out its name and, unless it is a view, its sink.",
    ),
  sources: z.array(sourceSchema).default([]).describe("Drafts that stand in for the project's sources."),
  messages: messagesSchema.optional().describe("Without them, the newest in the project's backup."),
  ...tableQuery.shape,
  limit: z
    .int()
    .min(1)
    .max(MAX_MESSAGES)
    .default(20)
    .describe('The most backed-up messages, and rows in each list.'),
});

type PreviewRequest = RouteRequest<unknown, z.output<typeof requestSchema>>;

function flowOf({ configuration, project, body: { flow: given } }: PreviewRequest): Flow {
  const flow =
    typeof given === 'string'
      ? configuration.require('flow', project.name, given).value
      : parseOrRefuse(
          anyFlowSchema,
          { name: 'draft', ...given, sink: given.sink ?? (given.kind === 'view' ? undefined : NO_SINK) },
          ['flow'],
        );
  if (flow.kind === 'view') return runnable(flow);
  if (flow.kind !== 'default')
    throw new Refusal(
      'INVALID',
      'Only a Flow with steps or a sink has a preview. A backup or routing Flow changes no row.',
    );
  return flow;
}

const previewRoute = route({
  method: 'POST',
  path: '/projects/:project/preview',
  summary: 'Run a Flow on some messages, writing nothing',
  access: 'member',
  body: requestSchema,
  response: previewSchema,
  async handle(request) {
    const { configuration, project, body } = request;
    const { ports } = request.control;
    const manifest = manifestOf(configuration, project);
    const drafted = new Set(body.sources.map(({ namespace }) => keyOf(namespace)));
    const sources = [
      ...body.sources,
      ...manifest.sources.filter(({ namespace }) => !drafted.has(keyOf(namespace))),
    ];
    const definition = defineFlow({ ...manifest, sources }, flowOf(request));
    if (body.table && !isMirror(definition.flow))
      throw new Refusal('INVALID', 'Only a mirror has tables to choose from.');
    const withSink = typeof body.flow === 'string' || Boolean(body.flow.sink);
    const needs = needsOf(definition).filter(({ path }) => withSink || path[0] !== 'sink');
    refuseIfAny('FORBIDDEN', ungranted(project.grants, needs));

    const nowMs = ports.clock.now();
    const inputs = inputDefinitions(definition).map(([, input]) => input);
    const read =
      inputs.length > 0 ? inputs : [body.table ? narrowedMirror(definition, body.table) : definition];
    const records = body.messages
      ? pastedRecords(body.messages, inputs.length > 1 ? {} : definition)
      : (
          await Promise.all(read.map((own) => recentRecords(ports, own, { nowMs, limit: body.limit })))
        ).flat();
    if (records.length === 0)
      throw new Refusal(
        'INVALID',
        `The backup has no recent message of ${definition.flow.source}. Give some messages, or add a backup Flow.`,
      );
    return preview(
      definition,
      records,
      { ...ports, deadlineMs: nowMs + PREVIEW_MS },
      { withSink, maxRows: body.limit, table: body.table },
    );
  },
});

const inferredSchema = z.object({ format: z.string(), schema: messageSchema.optional() });

function samplesOf(messages: readonly Message[]): Sample[] {
  return messages.map((message, index) => ({ place: `Message ${index + 1}`, message }));
}

const infer = route({
  method: 'POST',
  path: '/infer',
  summary: 'Find the format of some messages, and for JSON a schema',
  access: 'signedIn',
  body: settings({ messages: messagesSchema }),
  response: inferredSchema,
  handle: ({ body }) =>
    inferSource(samplesOf(pastedRecords(body.messages).map((record) => new Message(record)))),
});

const inferInProject = route({
  method: 'POST',
  path: '/projects/:project/infer',
  summary: "Find the format of some messages, with one of the project's schema registries",
  access: 'member',
  body: settings({ messages: messagesSchema, registry: nameSchema.optional() }),
  response: inferredSchema,
  async handle({ configuration, project, control, body }) {
    const { instances } = manifestOf(configuration, project);
    const registry = body.registry === undefined ? undefined : requireRegistry(instances, body.registry);
    if (registry) refuseIfAny('FORBIDDEN', ungranted(project.grants, [registryNeed(registry)]));
    const messages = await messagesThrough(
      registry,
      project.name,
      pastedRecords(body.messages),
      control.ports,
    );
    return inferSource(samplesOf(messages));
  },
});

export const PREVIEW_ROUTES: readonly Route[] = [previewRoute, infer, inferInProject];
