import { isDeepStrictEqual } from 'node:util';
import { reviewManifest } from '../../shared/control/manifest/review.ts';
import { manifestSchema } from '../../shared/control/manifest/schema.ts';
import { isObject } from '../../shared/core/values/json.ts';
import type { Manifest } from '../../shared/spec/manifest.ts';
import { parseSettings, type Remark } from '../../shared/spec/remarks.ts';
import { contentId } from '../../shared/storage/stored-format.ts';
import type { Extensions } from '../../shared/stores/extensions/host.ts';
import { UsageError } from '../errors.ts';
import { localExtensions } from './extensions.ts';
import { fillVariables, readVariables, type ValuesOption } from './variables.ts';
import { readYamlFile, textFor } from './yaml-file.ts';

export interface ManifestFile {
  readonly manifest: Manifest;
  /** Passwords that were written in URLs, under the secret names that replaced them. */
  readonly passwords: ReadonlyMap<string, string>;
  /** Puts the file and line before a remark. */
  describe(remark: Remark): string;
}

export interface LocalManifest extends ManifestFile {
  readonly extensions: Extensions;
  /** Each with its file and line. */
  readonly warnings: readonly string[];
}

/** A manifest that is to run on this machine. @throws UsageError that lists every problem with its line. */
export async function readManifest(path: string, options: ValuesOption = {}): Promise<LocalManifest> {
  const file = await parseManifest(path, options);
  const extensions = localExtensions(file.manifest.extensions, path);
  const { problems, warnings } = await reviewManifest(file.manifest, extensions);
  if (problems.length > 0) throw new UsageError(problems.map(file.describe).join('\n'));
  return { ...file, extensions, warnings: warnings.map(file.describe) };
}

/** Checks only its form, since one that goes to the API may use instances and UDFs that it does not declare. */
export async function parseManifest(path: string, options: ValuesOption = {}): Promise<ManifestFile> {
  const { value, describe } = await readYamlFile(path);
  const written = value();
  if (!isObject(written))
    throw new UsageError(`${path}:1: A manifest has "project", "instances" and "flows".`);
  // An editor finds a JSON file's schema by this key.
  const { $schema: _schema, ...raw } = written;
  const { problems, filled } = fillVariables(raw, await readVariables(options));
  if (problems.length > 0) throw new UsageError(problems.map(describe).join('\n'));
  const passwords = takePasswords(raw);
  for (let asText = filled; ; ) {
    const parsed = parseSettings(manifestSchema, raw);
    if (!('problems' in parsed)) return { manifest: parsed.value, passwords, describe };
    // A variable is text, unless its setting takes none.
    const refused = asText.filter((own) =>
      parsed.problems.some((problem) => isDeepStrictEqual(problem.path, own.path)),
    );
    if (refused.filter((own) => own.convert()).length === 0)
      throw new UsageError(parsed.problems.map(describe).join('\n'));
    asText = asText.filter((own) => !refused.includes(own));
  }
}

/** The file's text with one setting changed. */
export async function editedManifest(
  path: string,
  keys: readonly PropertyKey[],
  value: unknown,
): Promise<string> {
  const { document } = await readYamlFile(path);
  document.setIn(keys, document.createNode(value, { flow: true }));
  return textFor(path, document);
}

/** A password leaves its URL, so that it is never stored with the instance. */
function takePasswords({ project, instances }: Record<string, unknown>): Map<string, string> {
  const passwords = new Map<string, string>();
  for (const instance of Array.isArray(instances) ? instances : []) {
    if (!isObject(instance) || typeof instance.url !== 'string') continue;
    // A URL with several hosts is none to the standard parser.
    const [, head, password, tail] =
      /^([\w+]+:\/\/[^:/?#]*):([^/?#]+)(@.*)$/s.exec(instance.url.trim()) ?? [];
    if (!password || instance.password !== undefined) continue;
    // Of this project alone, so that another's manifest cannot overwrite it unseen.
    const secret = `url-password-${contentId(`${project} ${instance.system}.${instance.name}`.toLowerCase()).slice(0, 12)}`;
    passwords.set(secret, unescapePassword(password));
    Object.assign(instance, { url: `${head}${tail}`.replace('://@', '://'), password: { secret } });
  }
  return passwords;
}

function unescapePassword(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
