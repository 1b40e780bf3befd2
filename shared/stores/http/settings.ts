import * as z from 'zod';
import { outputSchema } from '../../formats/json/schema.ts';
import { choice } from '../../spec/fields.ts';
import type { Remark } from '../../spec/remarks.ts';
import { isTemplate } from './url-template.ts';

export const MAX_CONNECTIONS = 8;
export const HEADER_NAME = /^[\w-]+$/;

/** They frame a request, sign it in, or make a proxy send it elsewhere. */
const RESERVED_HEADER =
  /^(host|connection|upgrade|expect|te|trailer|content-length|transfer-encoding|(proxy-)?authorization|idempotency-key|forwarded|x-forwarded-.*|x-(original|rewrite)-ur[il])$/i;

const statuses = z.array(z.int().min(400).max(499));

export const sinkSettings = z.object({
  method: choice(['post', 'put', 'patch', 'delete', 'get']).default('post').describe('The HTTP method.'),
  body: choice(['json', 'form'])
    .default('json')
    .describe('How the fields are sent. With `get`, a form goes in the query and JSON is not sent.'),
  values: choice(['text', 'typed'])
    .default('text')
    .describe(
      'With `text`, every JSON value is a string. With `typed`, numbers, booleans and JSON columns are not quoted.',
    ),
  urlParams: z
    .string()
    .refine(
      isTemplate,
      'Write a path and query like ${id}?state=${state}, escaped, with no "." or ".." part.',
    )
    .default('')
    .describe('What follows the table in the URL. Each `${field}` is replaced by its escaped value.'),
  headers: z
    .record(z.string(), z.string().regex(/^[ -~]*$/, "A header's value is one line of ASCII."))
    .refine(
      (headers) =>
        Object.keys(headers).every((name) => HEADER_NAME.test(name) && !RESERVED_HEADER.test(name)),
      "A header's name is malformed, or is one that routes, frames or signs in a request. Take it out.",
    )
    .default({})
    .describe("Headers to send with every request. Put a secret in the instance's `password` instead."),
  batchSize: z
    .int()
    .min(1)
    .max(10_000)
    .default(1)
    .describe('Above 1, a request is a JSON array of up to this many rows that have the same URL.'),
  concurrency: z.int().min(1).max(MAX_CONNECTIONS).default(4).describe('How many requests are open at once.'),
  timeoutSeconds: z.int().min(1).max(20).default(10).describe('How long a request may take.'),
  rejectStatuses: statuses
    .default([400, 413, 414, 422])
    .describe('The statuses that make a row a dead letter.'),
  staleStatuses: statuses
    .default([])
    .describe('The statuses by which the receiver says that it has this row, or a newer one.'),
  schema: outputSchema
    .optional()
    .describe(
      'Arranges the columns as a nested document. Each innermost field takes the value of the column with the same name.',
    ),
});

export type HttpSinkSettings = z.output<typeof sinkSettings>;

export function settingsProblems(settings: HttpSinkSettings): Remark[] {
  const { method, body, urlParams, batchSize, schema, rejectStatuses, staleStatuses } = settings;
  const sendsJson = body === 'json' && method !== 'get';
  const needsJson = 'This needs body: json, and a method other than get.';
  const rules: [unknown, string, string][] = [
    [batchSize > 1 && !sendsJson, 'batchSize', needsJson],
    [schema && !sendsJson, 'schema', needsJson],
    [
      method === 'get' && body === 'json' && !urlParams.includes('${'),
      'method',
      'A get would send nothing of the row. Put fields in urlParams, or set body: form.',
    ],
    [
      staleStatuses.some((status) => rejectStatuses.includes(status)),
      'staleStatuses',
      'A status is also in rejectStatuses.',
    ],
  ];
  return rules.flatMap(([isBroken, setting, message]) => (isBroken ? [{ path: [setting], message }] : []));
}
