import type { Udf } from './udf.ts';

const CALL = /\bsecret\s*\(\s*(['"])([\p{L}\p{N}_-]+)\1\s*\)/giu;

/** The secrets that these queries and UDFs name. Grants go by this, so `secret` can read no others. */
export function secretsNamedIn(queries: readonly string[], udfs: readonly Udf[]): string[] {
  if (udfs.some(({ name }) => name === 'secret')) return [];
  const texts = [...queries, ...udfs.map(({ sql = '' }) => sql)];
  return [...new Set(texts.flatMap((text) => [...text.matchAll(CALL)].map(([, , name = '']) => name)))];
}
