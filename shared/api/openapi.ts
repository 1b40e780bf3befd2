import * as z from 'zod';
import { KINDS } from '../control/kinds.ts';
import { groupBy } from '../core/collections.ts';
import { failureSchema, STATUSES } from './failures.ts';
import type { Access, Route } from './route.ts';

const WHO: Readonly<Record<Access, string>> = {
  signedIn: 'Anyone who is signed in, within their projects.',
  admin: 'Admins.',
  viewer: "Admins and the project's members.",
  member: "The project's members.",
};

const FAILURES = Object.entries(STATUSES)
  .map(([code, status]) => `${status} ${code}`)
  .join(', ');

/** OpenAPI 3.1 is JSON Schema, which zod writes itself, from the same schemas that validate the requests. */
export function openApiDocument(routes: readonly Route[]): object {
  const schemas = z.registry<{ id: string }>();
  schemas.add(failureSchema, { id: 'failure' });
  for (const [id, { schema }] of Object.entries(KINDS)) schemas.add(schema, { id });
  const content = (schema: z.ZodType, id: string): object => {
    if (!schemas.has(schema)) schemas.add(schema, { id });
    return { 'application/json': { schema: { $ref: referenceTo(schemas.get(schema)?.id ?? id) } } };
  };
  const paths = [...groupBy(routes, ({ path }) => path)].map(([path, own]) => [
    `/api${path.replace(/:(\w+)/g, '{$1}')}`,
    Object.fromEntries(own.map((route) => [route.method.toLowerCase(), operationOf(route, content)])),
  ]);
  const document = {
    openapi: '3.1.0',
    info: { title: 'Wormhole', version: '1' },
    security: [{ token: [] }],
    paths: Object.fromEntries(paths),
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      schemas: components(schemas),
    },
  };
  return JSON.parse(JSON.stringify(document, portable));
}

function referenceTo(id: string): string {
  return `#/components/schemas/${id}`;
}

function components(schemas: z.core.$ZodRegistry<{ id: string }>): object {
  const written = z.toJSONSchema(schemas, { io: 'input', uri: referenceTo }).schemas;
  const plain = Object.entries(written).map(([id, { $schema, $id, ...schema }]) => [id, schema]);
  return Object.fromEntries(plain);
}

function portable(key: string, value: unknown): unknown {
  if (typeof value !== 'string') return value;
  // zod names a shared definition by two fragments, and OpenAPI takes one.
  if (key === '$ref') return value.replace('__shared#/', '__shared/');
  // Clients in Python, among others, cannot compile Unicode classes.
  return key === 'pattern' && value.includes('\\p{') ? undefined : value;
}

function operationOf(route: Route, content: (schema: z.ZodType, id: string) => object): object {
  const { method, path, summary, access, body, response, status = 200 } = route;
  const operationId = `${method.toLowerCase()}${path.replace(/[/:-]+(\w)/g, (_, first) => first.toUpperCase())}`;
  return {
    operationId,
    summary,
    description: `Who may: ${WHO[access]}`,
    tags: [/^(?:\/projects\/:project(?=\/))?\/([\w-]+)/.exec(path)?.[1]],
    parameters: parametersOf(route),
    requestBody: body && { required: true, content: content(body, `${operationId}Request`) },
    responses: {
      [status]: { description: 'Done.', content: content(response, `${operationId}Response`) },
      default: { description: `Not done. ${FAILURES}`, content: content(failureSchema, 'failure') },
    },
  };
}

function parametersOf({ path, query, ifMatch }: Route): object[] {
  const text = { type: 'string' };
  const fields = query ? (z.toJSONSchema(query, { io: 'input' }).properties ?? {}) : {};
  return [
    ...[...path.matchAll(/:(\w+)/g)].map(([, name]) => ({ name, in: 'path', required: true, schema: text })),
    ...Object.entries(fields).map(([name, schema]) => ({ name, in: 'query', schema })),
    ...(ifMatch ? [{ name: 'If-Match', in: 'header', required: ifMatch === 'required', schema: text }] : []),
  ];
}
