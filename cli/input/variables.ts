/** `${env:NAME}` and `${env:NAME:-default}` in a manifest's values. A lookup's `${column}` has no `env:`. */

import { isMap, isScalar } from 'yaml';
import type { Remark } from '../../shared/spec/remarks.ts';
import { UsageError } from '../errors.ts';
import { readYamlFile } from './yaml-file.ts';

export interface ValuesOption {
  /** The path of a values file, or the values themselves. */
  readonly values?: string | Readonly<Record<string, string>>;
}

/** A setting that is one variable and nothing else. */
interface Filled {
  readonly path: readonly PropertyKey[];
  /** Makes it the number or the boolean that its text spells, if it does. */
  convert(): boolean;
}

const VARIABLE = /\$(\$?)\{env:([^}]*)(\}?)/g;
const WHOLE_VARIABLE = /^\$\{env:[^}]*\}$/;
const NAME_AND_DEFAULT = /^([A-Za-z_]\w*)(?::-(.*))?$/s;
const BEFORE_PASSWORD = /^\w[\w+]*:\/\/[^/@]*:$/;

/** The environment goes before the file. An empty variable counts as unset, since that is what CI makes of a missing secret. */
export async function readVariables({
  values = {},
}: ValuesOption): Promise<(name: string) => string | undefined> {
  const given = typeof values === 'string' ? await readValues(values) : new Map(Object.entries(values));
  return (name) => (Object.hasOwn(process.env, name) && process.env[name]) || given.get(name);
}

/** Each value is the text that was written, so 007 stays 007. */
async function readValues(path: string): Promise<Map<string, string>> {
  const { document, describe } = await readYamlFile(path);
  if (document.contents === null) return new Map();
  if (!isMap(document.contents)) throw new UsageError(`${path}:1: A values file has lines like NAME: value.`);
  return new Map(
    document.contents.items.flatMap(({ key, value }) => {
      const name = String(key);
      if (!isScalar(value))
        throw new UsageError(
          describe({ path: [name], message: 'Give one value. Write a list as comma-separated text.' }),
        );
      return value.value === null ? [] : [[name, value.source ?? String(value.value)] as const];
    }),
  );
}

/** Fills them in after the YAML has been parsed, so that a value can never become a setting of its own. */
export function fillVariables(
  root: object,
  valueFor: (name: string) => string | undefined,
): { problems: Remark[]; filled: Filled[] } {
  const [problems, filled]: [Remark[], Filled[]] = [[], []];
  // An alias makes one object appear in several places.
  const seen = new Set<object>();
  const visit = (parent: object, above: readonly PropertyKey[]): void => {
    seen.add(parent);
    for (const [key, value] of Object.entries(parent)) {
      const path = [...above, Array.isArray(parent) ? Number(key) : key];
      if (typeof value === 'object' && value !== null && !seen.has(value)) visit(value, path);
      if (typeof value !== 'string') continue;
      const text = fillText(value, valueFor, (message) => problems.push({ path, message }));
      Reflect.set(parent, key, text);
      const convert = (): boolean =>
        /^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/.test(text) && Reflect.set(parent, key, JSON.parse(text));
      if (WHOLE_VARIABLE.test(value)) filled.push({ path, convert });
    }
  };
  visit(root, []);
  return { problems, filled };
}

function fillText(
  text: string,
  valueFor: (name: string) => string | undefined,
  report: (message: string) => void,
): string {
  return text.replace(
    VARIABLE,
    (whole: string, escaped: string, inner: string, end: string, offset: number) => {
      if (escaped) return whole.slice(1);
      const [, name, fallback] = NAME_AND_DEFAULT.exec(inner) ?? [];
      if (!name || !end || fallback?.includes('${')) {
        report(
          'Write a variable as ${env:NAME} or ${env:NAME:-default}. For the text itself, write $${env:.',
        );
        return whole;
      }
      const value = valueFor(name) ?? fallback;
      if (value === undefined)
        report(
          `The variable ${name} is not set. Put it in the environment or in the file of --values, or give it a default.`,
        );
      const isPassword =
        BEFORE_PASSWORD.test(text.slice(0, offset).replace(VARIABLE, 'x')) &&
        text[offset + whole.length] === '@';
      return isPassword ? encodeURIComponent(value ?? '') : (value ?? '');
    },
  );
}

/** For text that is to be read as a manifest again, and to mean the same. */
export function escapedVariables(text: string): string {
  return text.replaceAll('${env:', () => '$${env:');
}
