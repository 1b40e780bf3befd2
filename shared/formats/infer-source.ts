import { ConfigurationError, RowError } from '../core/errors.ts';
import type { Source } from '../spec/source.ts';
import { inferSchema } from './json/infer.ts';
import { JsonMessage, type JsonObject } from './json-message.ts';
import { MAX_COLUMNS } from './limits.ts';
import { CHANGE_FORMATS } from './registry.ts';
import { isUms } from './ums/message.ts';

export interface Sample {
  /** What to call it in an error, such as a file and a line. */
  readonly place: string;
  readonly bytes: Buffer;
}

/** The settings of a source that reads these messages: their format, and for plain JSON a schema. */
export function inferSource(samples: readonly Sample[]): Pick<Source, 'format' | 'schema'> {
  const bodies = samples.map(bodyOf);
  if (bodies.length > 0 && bodies.every(isUms)) return { format: 'ums' };
  for (const [format, { recognize }] of CHANGE_FORMATS) {
    const envelopes = bodies.map(recognize);
    if (envelopes.every(Boolean) && envelopes.some((envelope) => envelope?.origin.length))
      return { format: format as Source['format'] };
  }
  if (new Set(bodies.flatMap((body) => Object.keys(body))).size > MAX_COLUMNS)
    throw new ConfigurationError(`The messages have over ${MAX_COLUMNS} different fields. Give fewer.`);
  const schema = inferSchema(bodies);
  if (schema.fields.length === 0)
    throw new ConfigurationError('The messages have no fields. Give some that do.');
  return { format: 'json', schema };
}

function bodyOf({ place, bytes }: Sample): JsonObject {
  try {
    return new JsonMessage(bytes).exact;
  } catch (error) {
    throw error instanceof RowError ? new ConfigurationError(`${place}: ${error.message}`) : error;
  }
}
