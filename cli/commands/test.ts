import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { EXIT } from '../errors.ts';
import type { ValuesOption } from '../input/variables.ts';
import { printableLines } from '../output/text.ts';
import { junitXml, type Suite } from '../testing/junit.ts';
import type { Expectation } from '../testing/schema.ts';
import { findTestFiles, readTestFile, recordExpectations, type TestFile } from '../testing/test-file.ts';

interface TestOptions extends ValuesOption {
  readonly record?: boolean;
  readonly junit?: string;
}

export async function testCommand(paths: readonly string[], options: TestOptions): Promise<number> {
  const files: TestFile[] = [];
  // All of them are read first, so that a mistake in one stops the run before anything is recorded.
  for (const path of await findTestFiles(paths.length > 0 ? paths : ['.']))
    files.push(await readTestFile(path, options));
  const suites: Suite[] = [];
  for (const file of files) suites.push(await runFile(file, options));
  if (options.junit) {
    await mkdir(dirname(options.junit), { recursive: true });
    await writeFile(options.junit, junitXml(suites));
  }
  const cases = suites.flatMap((suite) => suite.cases);
  const failed = cases.filter(({ failures }) => failures.length > 0).length;
  console.log(`\n${cases.length - failed} ${options.record ? 'recorded' : 'passed'}, ${failed} failed`);
  return failed > 0 ? EXIT.undelivered : EXIT.delivered;
}

async function runFile(file: TestFile, { record }: TestOptions): Promise<Suite> {
  const [cases, passed]: [Suite['cases'][number][], Map<number, Expectation>] = [[], new Map()];
  console.log(file.path);
  for (const [index, { name }] of file.tests.entries()) {
    const startMs = performance.now();
    const { failures, notes, found } = await file.run(index, record);
    cases.push({ name, failures, seconds: (performance.now() - startMs) / 1000 });
    if (failures.length === 0) passed.set(index, found);
    const details = [...failures, ...notes.map((note) => `Note: ${note}`)].map((text) =>
      text.replace(/^/gm, '      '),
    );
    console.log(
      printableLines([`  ${failures.length > 0 ? 'FAIL' : 'ok  '} ${name}`, ...details].join('\n')),
    );
  }
  if (record && passed.size > 0) await recordExpectations(file.path, passed);
  return { path: file.path, cases };
}
