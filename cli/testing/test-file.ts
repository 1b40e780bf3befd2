import { existsSync } from 'node:fs';
import { readdir, stat, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { type Document, isSeq, visit } from 'yaml';
import { at } from '../../shared/core/collections.ts';
import { ExactNumber, isObject } from '../../shared/core/values/json.ts';
import { parseSettings } from '../../shared/spec/remarks.ts';
import { UsageError, unreadableFile } from '../errors.ts';
import { readManifest } from '../input/manifest-file.ts';
import type { ValuesOption } from '../input/variables.ts';
import { readYamlFile, textFor } from '../input/yaml-file.ts';
import { type CaseResult, runCase } from './run-case.ts';
import { type Expectation, type TestCase, testFileSchema } from './schema.ts';

/** The tests of one file, with their manifest. */
export interface TestFile {
  readonly path: string;
  readonly tests: readonly TestCase[];
  /** @throws UsageError that names the test's line. */
  run(index: number, isRecording?: boolean): Promise<CaseResult>;
}

const TEST_FILE = /\.test\.ya?ml$/i;
const EXTENSIONS = ['.yaml', '.yml', '.json'];

/** Each path is a test file, a manifest with one beside it, or a folder to search. @throws UsageError if there is none. */
export async function findTestFiles(paths: readonly string[]): Promise<string[]> {
  const found: string[] = [];
  for (const path of paths) {
    const stats = await stat(path).catch((error: unknown) => Promise.reject(unreadableFile(path, error)));
    const beside = ['.test.yaml', '.test.yml']
      .map((ending) => path.replace(/\.\w+$/, '') + ending)
      .filter(existsSync);
    const own = stats.isDirectory()
      ? await testsUnder(path)
      : TEST_FILE.test(path) || beside.length === 0
        ? [path]
        : beside;
    if (own.length === 0)
      throw new UsageError(
        `There is no *.test.yaml under ${path}. Put wormhole.test.yaml beside wormhole.yaml.`,
      );
    found.push(...own);
  }
  return [...new Set(found)];
}

async function testsUnder(folder: string): Promise<string[]> {
  const found: string[] = [];
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const [path, isSkipped] = [join(folder, entry.name), /^(\.|node_modules$|cdk\.out$)/.test(entry.name)];
    if (!isSkipped)
      found.push(
        ...(entry.isDirectory() ? await testsUnder(path) : TEST_FILE.test(entry.name) ? [path] : []),
      );
  }
  return found.sort();
}

/** @throws UsageError that lists every problem with its line. */
export async function readTestFile(path: string, options: ValuesOption = {}): Promise<TestFile> {
  const file = await readYamlFile(path);
  keepDigits(file.document);
  const written = file.value();
  if (!isObject(written) || 'project' in written)
    throw new UsageError(
      `${path}:1: A test file has a list of "tests". Put them in NAME.test.yaml, beside the manifest NAME.yaml.`,
    );
  const parsed = parseSettings(testFileSchema, written);
  if ('problems' in parsed) throw new UsageError(parsed.problems.map(file.describe).join('\n'));
  const { manifest, values, tests } = parsed.value;
  const folder = dirname(path);
  const local = await readManifest(manifest ? pathFrom(folder, manifest) : manifestBeside(path), {
    values: options.values ?? (typeof values === 'string' ? pathFrom(folder, values) : values),
  });
  return {
    path,
    tests,
    run: (index, isRecording) =>
      runCase(at(tests, index), local, { folder, isRecording }).catch((error: unknown) => {
        throw error instanceof UsageError
          ? new UsageError(file.describe({ path: ['tests', index], message: error.message }))
          : error;
      }),
  };
}

function pathFrom(folder: string, path: string): string {
  return relative('.', resolve(folder, path));
}

function manifestBeside(path: string): string {
  const names = [path.replace(TEST_FILE, ''), join(dirname(path), 'wormhole')].flatMap((stem) =>
    EXTENSIONS.map((ending) => stem + ending),
  );
  const found = names.find(existsSync);
  if (found) return found;
  throw new UsageError(`${path}:1: There is no ${names[0]}. Name the file in "manifest".`);
}

/** YAML's reader would round 9007199254740993, make 1.5 of 1.50, and 7 of 007. */
function keepDigits(document: Document): void {
  visit(document, {
    Scalar(_key, node) {
      const { value, source = String(value) } = node;
      if (typeof value !== 'number' || String(value) === source) return;
      node.value = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/.test(source) ? new ExactNumber(source) : source;
    },
  });
}

/** Replaces the `expect` of some tests, and keeps the rest with its comments. */
export async function recordExpectations(
  path: string,
  found: ReadonlyMap<number, Expectation>,
): Promise<void> {
  const { document } = await readYamlFile(path);
  for (const [index, expectation] of found) {
    const node = document.createNode(expectation, { aliasDuplicateObjects: false });
    visit(node, {
      Map(_key, map, above) {
        map.flow = isSeq(above.at(-1)) || map === node.get('counts');
      },
    });
    document.setIn(['tests', index, 'expect'], node);
  }
  keepSpellings(document);
  await writeFile(path, textFor(path, document));
}

/** Without this, a number would be written as its reader has rounded it. */
function keepSpellings(document: Document): void {
  const tag = {
    tag: 'tag:wormhole,spelt',
    default: true,
    identify: (value: unknown) => value instanceof Spelt,
    resolve: (text: string) => text,
    stringify: ({ value }: { value: unknown }) => (value as Spelt).text,
  };
  document.schema.tags = [tag, ...document.schema.tags];
  visit(document, {
    Scalar(_key, node) {
      if (typeof node.value === 'number' && node.source !== undefined) node.value = new Spelt(node.source);
    },
  });
}

class Spelt {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}
